"""Running a study on a DataFrame, as from a notebook."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import tomlkit

from heart_assets.errors import InputError, StudyError
from heart_assets.home import Home, private_files
from heart_assets.orchestration import launch
from heart_assets.orchestration.resources import Options
from heart_assets.study import Value, parse_study
from heart_assets.warehouse.database import identifier
from heart_assets.warehouse.disk import write_atomically
from heart_assets.warehouse.generations import published_studies
from heart_assets.warehouse.querying import read_warehouse
from heart_assets.workflow.catalog import SAVED_FRAME, is_saved_frame, require_own_name
from heart_assets.workflow.progress import ProgressLines


@dataclass(frozen=True)
class StudyResults:
    name: str
    verdict: str
    recommended_model: str
    home: Home

    @property
    def report(self) -> Path:
        return self.home.report(self.name)

    @property
    def metrics(self) -> pd.DataFrame:
        return self.table("metrics")

    def table(self, name: str) -> pd.DataFrame:
        """This study's rows of a warehouse table."""
        with read_warehouse(self.home) as warehouse:
            query = f"select * exclude (study) from {identifier(name)} where study = ?"
            return warehouse.execute(query, [self.name]).df()


@private_files()
def run_study(
    frame: pd.DataFrame,
    outcome: str,
    *,
    name: str = "notebook",
    positive: Value | Sequence[Value] | None = None,
    id: str | None = None,
    site: str | None = None,
    models: Sequence[str] | None = None,
    settings: Mapping[str, Mapping[str, Any]] | None = None,
    home: Path | str | None = None,
    jobs: int | None = None,
) -> StudyResults:
    """Saves the frame and a study file under the home, and runs that study.

    `settings` holds any other key of a study file, by section: `{"validation": {"repeats": 2}}`.
    Raises `heart_assets.errors.HeartError` for anything that `heart run` would refuse.
    """
    place = Home(Path(home).resolve()) if home else Home.from_environment()
    path = place.studies / f"{name}.toml"
    data = {"outcome": outcome, "positive": positive, "id": id, "site": site}
    sections: dict[str, Any] = {key: dict(values) for key, values in (settings or {}).items()}
    sections["data"] = sections.get("data", {}) | {"files": [f"{name}.parquet"]}
    sections["data"] |= {key: value for key, value in data.items() if value is not None}
    if models is not None:
        sections["models"] = sections.get("models", {}) | {"names": list(models)}
    study = parse_study(SAVED_FRAME + tomlkit.dumps({"version": 1} | sections), path)
    rows = path.with_suffix(".parquet")

    require_own_name(place, path)
    ours = is_saved_frame(path)
    if study.name != name or (not ours and (path.exists() or rows.exists())):
        raise StudyError(f"The name {name!r} is taken or is not a plain name. Pass another.")
    try:
        content = frame.rename(columns=str).to_parquet(index=False)
    except (ValueError, TypeError) as error:
        raise InputError(f"The frame cannot be saved as a table: {error}") from None
    place.create()
    write_atomically(path, study.text.encode())
    write_atomically(rows, content)

    progress = ProgressLines(lambda line: print(line, file=sys.stderr))
    launch.run_study(place, study, None, Options(jobs, progress=progress))
    record = published_studies(place)[name]
    return StudyResults(name, record["verdict"], record["recommended_model"], place)
