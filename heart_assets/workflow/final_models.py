"""Opening a published final model, and what its user must know about it."""

import json
import tomllib
from pathlib import Path
from typing import Any

from heart_assets.errors import FitError, StudyError
from heart_assets.home import Home
from heart_assets.reading.cells import key
from heart_assets.reading.labelling import clearly_marks_event
from heart_assets.science.fitting.model import FittedModel
from heart_assets.science.fitting.saving import load_model
from heart_assets.warehouse.generations import published_studies
from heart_assets.workflow.catalog import study_files
from heart_assets.workflow.freshness import stale_reasons

_DEFINING = ("outcome", "positive", "time", "horizon", "competing")


def load_final_model(home: Home, study: str, model: str | None = None) -> FittedModel:
    """The named model, or the one that the verdict recommends."""
    record = published_studies(home).get(study)
    if record is None:
        raise StudyError(f"{study!r} has no results in {home.root}. First: heart run {study}")
    if not record["final_models"]:
        raise StudyError(f"{study} keeps no final models: its file sets models.final_models off.")
    name = model or record["recommended_model"]
    rebuild = f"heart run {study} --models {name}"
    if name in record["unfitted"]:
        raise StudyError(f"{name} has not been fitted for {study}. First: {rebuild}")
    if name not in record["final_models"]:
        choices = ", ".join(record["final_models"])
        raise StudyError(f"{study} has no model {name!r}. Choose with --model from: {choices}.")
    path = home.root / record["final_models"][name]
    try:
        return load_model(path.read_bytes())
    except (FitError, OSError) as error:
        raise FitError(f"{path}: {error}\nRebuild it with: {rebuild}") from None


def model_warnings(home: Home, study: str) -> list[str]:
    """Why a study's models are stale or useless. Raises if they predict another outcome by now."""
    record, path = published_studies(home)[study], study_files(home).get(study)
    if path is None:
        reasons = [f"its study file {record['path']} is missing"]
    else:
        _require_same_outcome(study, record["fingerprint"]["setting"], path)
        reasons = stale_reasons(home, path, record)
    warnings = []
    if reasons:
        warnings.append(f"The model is stale: {'; '.join(reasons)}. To renew it: heart run {study}")
    if not record["beats_chance"]:
        warnings.append("In validation, the study's models did no better than chance.")
    elif record.get("warning"):
        warnings.append(f"The study's verdict: {record['warning']}")
    return warnings


def _require_same_outcome(study: str, settings: dict[str, str], path: Path) -> None:
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig", errors="replace"))["data"]
        now = _outcome_of(data)
    except (tomllib.TOMLDecodeError, KeyError, TypeError, AttributeError):
        return  # a broken file defines no outcome, and shows as stale
    trained: dict[str, Any] = {"missing": {}}
    for name, value in settings.items():
        if name.startswith("data.missing."):
            trained["missing"][name.removeprefix("data.missing.")] = json.loads(value)
        elif name.startswith("data.") and name.removeprefix("data.") in _DEFINING:
            trained[name.removeprefix("data.")] = json.loads(value)
    then = _outcome_of(trained)
    if changed := [name for name in then if then[name] != now[name]]:
        changes = "; ".join(
            f"`{name}` was {_shown(trained, name)}, and is {_shown(data, name)}" for name in changed
        )
        raise StudyError(
            f"The outcome of {study} has been redefined in {path} since its models were fitted "
            f"({changes}), so they give the risk of something else. First: heart run {study}"
        )


def _shown(data: dict[str, Any], name: str) -> str:
    return json.dumps(data[name], default=str, ensure_ascii=False) if name in data else "unset"


def _outcome_of(data: dict[str, Any]) -> dict[str, Any]:
    """The keys of [data] that define the outcome, in a form in which spelling does not count."""

    def meanings(values: Any) -> set[str]:
        listed = values if isinstance(values, list) else [values]
        return {"yes" if clearly_marks_event(value) else key(value) for value in listed}

    outcome = key(data["outcome"])
    codes = [values for name, values in data.get("missing", {}).items() if key(name) == outcome]
    horizon = data.get("horizon", [])
    return {
        "outcome": outcome,
        "time": key(data.get("time", "")),
        "horizon": horizon if isinstance(horizon, list) else [horizon],
        "competing": meanings(data.get("competing", [])),
        "positive": meanings(data.get("positive", "yes")),
        "missing": [meanings(values) for values in codes],
    }
