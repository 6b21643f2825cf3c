"""A model as one zip file, which is loaded only if it still gives the risks it gave when saved."""

import fnmatch
import io
import json
import zipfile
from dataclasses import asdict, replace
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np
import pandas as pd

from heart_assets.errors import FitError
from heart_assets.science.fitting.dependencies import dependencies
from heart_assets.science.fitting.guard import guarded
from heart_assets.science.fitting.model import FittedModel
from heart_assets.science.fitting.plan import ModelPlan
from heart_assets.science.recipes.chained import ChainedImputer
from heart_assets.science.recipes.predictors import Predictor
from heart_assets.science.recipes.registry import RECIPES

Description = dict[str, Any]
FORMAT = 2  # format 1 has no `summary`, and keeps every fit as an estimator
PROBE_ROWS = 32
TOLERANCE = 1e-5  # float32 sums may differ between processors
REFUSAL = "the saved model cannot be loaded faithfully"


def describe_model(model: FittedModel, metadata: dict[str, Any]) -> tuple[Description, list[bytes]]:
    """Plain data, which is all of an additive model, and any other model's estimators."""
    probes = made_up_rows(model.columns)
    description = {
        "format": FORMAT,
        "plan": asdict(replace(model.plan, candidates=[model.params])),
        "columns": [asdict(column) for column in model.columns],
        "imputer": model.preprocessor.imputer and asdict(model.preprocessor.imputer),
        "summary": model.summary,
        "libraries": {name: version(name) for name in dependencies(model.plan)[1]},
        "probes": probes,
        "probe_risks": model.predict(pd.DataFrame(probes)).tolist(),
        "metadata": metadata,
    }
    with guarded(model.plan.engine, f"{model.plan.name} could not be saved") as learner:
        if model.plan.entry.additive:
            return description | {"fit": learner.as_plain(model.estimator)}, []
        return description, list(map(learner.dump, model.estimators))


def dump_model(model: FittedModel, metadata: dict[str, Any]) -> bytes:
    description, estimators = describe_model(model, metadata)
    members = {f"estimator{place or ''}": saved for place, saved in enumerate(estimators)}
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in ({"model.json": json.dumps(description).encode()} | members).items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return file.getvalue()


def load_model(saved: bytes) -> FittedModel:
    try:
        with zipfile.ZipFile(io.BytesIO(saved)) as archive:
            description = json.loads(archive.read("model.json"))
            estimators = list(map(archive.read, fnmatch.filter(archive.namelist(), "estimator*")))
    except Exception as error:  # zipfile alone has half a dozen kinds
        raise FitError(f"{REFUSAL}: the file is damaged ({error})") from None
    return restore_model(description, estimators)


def restore_model(description: Description, estimators: list[bytes]) -> FittedModel:
    try:
        if description["format"] not in range(1, FORMAT + 1):
            raise FitError(
                f"{REFUSAL}: it has format {description['format']}, "
                f"and this version reads formats up to {FORMAT}"
            )
        plan = ModelPlan(**description["plan"])
        columns = [Predictor(**column) for column in description["columns"]]
        imputer = description.get("imputer") and ChainedImputer.restore(description["imputer"])
    except (KeyError, TypeError) as error:
        raise FitError(f"{REFUSAL}: the file is damaged ({error})") from None

    with guarded(plan.engine, REFUSAL) as learner:
        if "fit" in description:
            fits = [learner.from_plain(description["fit"])]
        else:
            if learner.pickled:
                _require_same_releases(description["libraries"])
            fits = list(map(learner.load, estimators))
        model = FittedModel(
            plan,
            plan.candidates[0],
            RECIPES[plan.scaling](columns, imputer),
            fits[0],
            description["metadata"],
            fits[1:],
            description.get("summary", {}),
        )
        risks = model.predict(pd.DataFrame(description["probes"]))
        if (gap := abs(risks - description["probe_risks"]).max()) > TOLERANCE:
            raise ValueError(f"its risks differ by up to {gap:.2g} from those it gave when saved")
    return model


def _require_same_releases(libraries: dict[str, str]) -> None:
    for name, then in libraries.items():
        try:
            now = version(name)
        except PackageNotFoundError:
            raise ValueError(f"it needs {name} {then}, which is not installed") from None
        # NumPy and SciPy keep their pickles readable; estimator libraries make no such promise.
        if name not in ("numpy", "scipy") and now.split(".")[:2] != then.split(".")[:2]:
            raise ValueError(f"it was saved with {name} {then}, and {now} is installed")


def made_up_rows(columns: list[Predictor]) -> dict[str, list[Any]]:
    """Made-up rows across the training ranges, the last of them all missing."""
    random = np.random.default_rng(0)
    probes: dict[str, list[Any]] = {}
    for column in columns:
        if levels := column.named_levels:
            values = [levels[at] for at in random.choice(len(levels), PROBE_ROWS)]
        else:
            values = list(random.uniform(column.low or 0, column.high or 0, PROBE_ROWS))
        probes[column.name] = [*values, None]
    return probes
