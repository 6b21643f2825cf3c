"""What an asset's page shows. Users' text in it stays text."""

import base64
import io
import re
from typing import Any

import dagster as dg
import pandas as pd

from heart_assets.tables import Table

PREVIEW_ROWS, PREVIEW_COLUMNS = 12, 30


def plain(text: str) -> str:
    """For the places where Dagster renders Markdown."""
    return re.sub(r"([\\`*_\[\]<>!|#~&:])", r"\\\1", text)


def declared_schema(table: Table) -> dict[str, Any]:
    columns = [
        dg.TableColumn(name, column.type, column.comment) for name, column in table.columns.items()
    ]
    return {"dagster/column_schema": dg.TableSchema(columns)}


def frame_metadata(frame: pd.DataFrame, table: Table | None = None) -> dict[str, Any]:
    """Only summaries get a preview: Dagster's storage may be on another machine."""
    found = dg.TableSchema([dg.TableColumn(str(n), str(kind)) for n, kind in frame.dtypes.items()])
    metadata = {"dagster/row_count": len(frame), "dagster/column_schema": found}
    if table is None or "row_id" in table.columns:
        return metadata
    head = frame.iloc[:PREVIEW_ROWS, :PREVIEW_COLUMNS]
    records = [
        dg.TableRecord({str(name): _cell(value) for name, value in row.items()})
        for row in head.to_dict("records")
    ]
    shown = dg.TableSchema([dg.TableColumn(str(name), str(head[name].dtype)) for name in head])
    return {"dagster/row_count": len(frame), "preview": dg.MetadataValue.table(records, shown)}


def figure_metadata(png: bytes) -> dict[str, Any]:
    """A small copy, since Dagster stores it three times for each run."""
    from PIL import Image

    picture, small = Image.open(io.BytesIO(png)).convert("RGB"), io.BytesIO()
    picture.thumbnail((900, 1800))
    picture.quantize(64, Image.Quantize.FASTOCTREE).save(small, "png")
    image = f"![The figure](data:image/png;base64,{base64.b64encode(small.getvalue()).decode()})"
    return {"figure": dg.MetadataValue.md(image)}


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    return (
        f"{value:.6g}" if isinstance(value, float) and not value.is_integer() else str(value)[:200]
    )
