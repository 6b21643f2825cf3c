"""Running a study on a DataFrame, and scoring new patients, as from a notebook."""

import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomlkit

from heart_assets.errors import InputError, StudyError
from heart_assets.home import Home, private_files
from heart_assets.orchestration import launch
from heart_assets.reading import Batch, read_batches
from heart_assets.reading.source import check_size, column_names
from heart_assets.study import Value, parse_study
from heart_assets.warehouse.database import identifier
from heart_assets.warehouse.disk import write_atomically
from heart_assets.warehouse.generations import published_studies
from heart_assets.warehouse.querying import read_warehouse
from heart_assets.workflow.catalog import SAVED_FRAME, is_saved_frame, require_own_name
from heart_assets.workflow.exporting import export_release
from heart_assets.workflow.progress import ProgressLines
from heart_assets.workflow.scoring import Scoring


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

    def predict(
        self,
        patients: pd.DataFrame | Path | str,
        *,
        model: str | None = None,
        accept: str | Sequence[str] = (),
        explain: bool = False,
    ) -> pd.DataFrame:
        """As `heart_assets.predict`, with this study's models."""
        return predict(
            self.name, patients, model=model, accept=accept, explain=explain, home=self.home.root
        )

    def export(self, folder: Path | str, *, model: str | None = None) -> str:
        """As `heart_assets.export`, with this study's models."""
        return export(self.name, folder, model=model, home=self.home.root)


@private_files()
def _with_text_keys(table: Mapping[Any, Any]) -> dict[str, Any]:
    """TOML's keys are text, where a caller would write a level's code as a number."""
    return {
        str(key): _with_text_keys(value) if isinstance(value, Mapping) else value
        for key, value in table.items()
    }


def run_study(
    frame: pd.DataFrame,
    outcome: str,
    *,
    name: str = "notebook",
    positive: Value | Sequence[Value] | None = None,
    time: str | None = None,
    horizon: float | Sequence[float] | None = None,
    competing: Value | Sequence[Value] | None = None,
    id: str | None = None,
    site: str | None = None,
    models: Sequence[str] | None = None,
    settings: Mapping[str, Mapping[str, Any]] | None = None,
    home: Path | str | None = None,
    jobs: int | None = None,
) -> StudyResults:
    """Saves the frame and a study file under the home, and runs that study.

    With `time` and `horizon`, it is a time-to-event study.
    `settings` holds any other key of a study file, by section: `{"validation": {"repeats": 2}}`.
    Raises `heart_assets.errors.HeartError` for anything that `heart run` would refuse.
    """
    place = _home(home)
    path = place.studies / f"{name}.toml"
    data = {"outcome": outcome, "positive": positive, "id": id, "site": site}
    data |= {"time": time, "horizon": horizon, "competing": competing}
    sections: dict[str, Any] = _with_text_keys(settings or {})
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
    launch.run_study(place, study, None, progress, jobs=jobs)
    record = published_studies(place)[name]
    return StudyResults(name, record["verdict"], record["recommended_model"], place)


@private_files()
def export(
    study: str, folder: Path | str, *, model: str | None = None, home: Path | str | None = None
) -> str:
    """Writes a release as `heart export` does, and returns its id."""
    release, notes = export_release(_home(home), study, Path(folder), model)
    for text in notes:
        warnings.warn(text, stacklevel=3)
    return release.id


def predict(
    study: str | Path,
    patients: pd.DataFrame | Path | str,
    *,
    model: str | None = None,
    accept: str | Sequence[str] = (),
    explain: bool = False,
    table: str | None = None,
    encoding: str | None = None,
    home: Path | str | None = None,
) -> pd.DataFrame:
    """The patients, from a frame or a file, with the columns that `heart predict` adds.

    `study` is a study's name or a release's folder. `explain` adds the `contribution_*` columns.
    A row that gets no risk has NaN. What the command would warn of is a `UserWarning`, and what it
    would refuse raises `heart_assets.errors.HeartError`.
    """
    columns = [accept] if isinstance(accept, str) else accept
    scoring = Scoring.of(_home(home), study, model, columns, explain)
    if isinstance(patients, pd.DataFrame):
        batches = iter([_as_batch(patients)])
    else:
        batches = read_batches(patients, table, encoding)
    parts = []
    for scored in scoring.batches(batches, "`accept`"):
        own = patients if isinstance(patients, pd.DataFrame) else scored.batch.written
        names = zip(own.columns, scored.batch.written.columns, scored.header, strict=True)
        own = own.set_axis([given if read == new else new for given, read, new in names], axis=1)
        added = scored.added.astype(dict.fromkeys(scored.added.select_dtypes("category"), "str"))
        parts.append(pd.concat([own.reset_index(drop=True), added], axis=1))
    for text in scoring.warnings:
        warnings.warn(text, stacklevel=2)
    result = pd.concat(parts, ignore_index=True)
    return result.set_axis(patients.index) if isinstance(patients, pd.DataFrame) else result


def _as_batch(frame: pd.DataFrame) -> Batch:
    name = "The frame"
    check_size(name, *frame.shape)
    if not len(frame):
        raise InputError(f"{name} has no rows.")
    written = frame.set_axis(column_names(frame.columns, name), axis=1).reset_index(drop=True)
    return Batch(name, written, np.arange(1, len(frame) + 1))


def _home(given: Path | str | None) -> Home:
    return Home(Path(given).resolve()) if given else Home.from_environment()
