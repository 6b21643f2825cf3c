"""What an asset's page shows. Users' text in it stays text."""

import base64
import io
import re
from typing import Any

import dagster as dg
import pandas as pd

from heart_assets.science.metrics.registry import measure
from heart_assets.science.schemes.base import Fold
from heart_assets.science.statistics.tally import Scored
from heart_assets.tables import Table
from heart_assets.workflow.study_run import StudyRun
from heart_assets.workflow.values import Node, Values

PREVIEW_ROWS, PREVIEW_COLUMNS = 12, 30


def escape_markdown(text: str) -> str:
    """For the places where Dagster renders Markdown."""
    return re.sub(r"([\\`*_\[\]<>!|#~&:])", r"\\\1", text)


def declared_schema(table: Table) -> dict[str, Any]:
    columns = [
        dg.TableColumn(name, column.type, column.comment) for name, column in table.columns.items()
    ]
    return {"dagster/column_schema": dg.TableSchema(columns)}


def value_metadata(run: Values, node: Node) -> dict[str, Any]:
    value, home = run.value(node.name), run.session.home
    metadata: dict[str, Any] = {"computed in this run": node.name in run.computed}
    if node.stage == "models":
        return {}
    if node.stage == "figures":
        return metadata | (figure_metadata(value.png) if value else {"note": "Nothing to draw."})
    if node.name in ("leaderboard", "report"):
        verdict = run.value("verdicts")["verdict"].iloc[0].replace("\n", "\n\n")
        metadata["verdict"] = dg.MetadataValue.md(escape_markdown(verdict))
    if node.name == "warehouse":
        metadata["warehouse"] = dg.MetadataValue.path(home.warehouse)
        metadata["report"] = dg.MetadataValue.path(home.report(node.study or ""))
    if node.stage == "publish":
        return metadata
    frame = node.as_table(value)
    metadata["dagster/row_count"] = len(frame)
    # On the leaderboard's page, a list of columns would push the verdict out of sight.
    if node.table is None and node.name != "leaderboard":
        columns = [dg.TableColumn(str(name), str(kind)) for name, kind in frame.dtypes.items()]
        metadata["dagster/column_schema"] = dg.TableSchema(columns)
    # Only summaries get a preview: Dagster's storage may be on another machine.
    if node.name == "leaderboard" or (node.table and "row_id" not in frame):
        if "metric" in frame:
            frame = frame.sort_values("metric", key=lambda names: names != "roc_auc", kind="stable")
        head = frame.iloc[: None if node.table is None else PREVIEW_ROWS, :PREVIEW_COLUMNS]
        records = [
            dg.TableRecord({name: _cell(value) for name, value in row.items()})
            for row in head.to_dict("records")
        ]
        shown = dg.TableSchema([dg.TableColumn(name, str(head[name].dtype)) for name in head])
        metadata["preview"] = dg.MetadataValue.table(records, shown)
    return metadata


def fold_metadata(run: StudyRun, name: str, fold: Fold) -> dict[str, Any]:
    model, task = run.fits.models[name], run.fits.fold_tasks[name][fold.name]
    risk = model.store.require(task.key)["risk"]
    follow_up = model.sample.follow_up and model.sample.follow_up.take(fold.test)
    scored = Scored.of(model.sample.outcome[fold.test], risk[None], None, 0.5, follow_up)
    roc_auc = float(measure(scored.tallies[0], ["roc_auc"])[0, 0])
    return {
        "roc_auc": None if pd.isna(roc_auc) else roc_auc,
        "settings": dg.MetadataValue.json(model.choice(fold.train).params),
        "dagster/partition_row_count": len(fold.test),
        "taken from the fold store": task.key not in run.session.fitter.ran,
    }


def figure_metadata(png: bytes) -> dict[str, Any]:
    """A small copy, since Dagster stores it three times for each run."""
    from PIL import Image

    picture, small = Image.open(io.BytesIO(png)).convert("RGB"), io.BytesIO()
    picture.thumbnail((900, 1800), Image.Resampling.BOX)
    picture.quantize(64, Image.Quantize.FASTOCTREE).save(small, "png")
    image = f"![The figure](data:image/png;base64,{base64.b64encode(small.getvalue()).decode()})"
    return {"figure": dg.MetadataValue.md(image)}


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    return (
        f"{value:.6g}" if isinstance(value, float) and not value.is_integer() else str(value)[:200]
    )
