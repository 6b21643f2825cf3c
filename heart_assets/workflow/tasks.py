"""What a worker runs. Rows go in and arrays come out, so a cluster needs no shared disk."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from heart_assets.errors import FitError
from heart_assets.home import PACKAGE
from heart_assets.science.cohort import Sample
from heart_assets.science.fitting.dependencies import dependencies
from heart_assets.science.fitting.equation import (
    effects,
    equation,
    odds_ratios,
    proportional_hazards,
)
from heart_assets.science.fitting.importance import permutation_importance
from heart_assets.science.fitting.model import fit_model
from heart_assets.science.fitting.plan import ModelPlan, plan_models
from heart_assets.science.fitting.resampling import refitted_risks
from heart_assets.science.fitting.saving import dump_model, load_model
from heart_assets.science.fitting.summary import summarise
from heart_assets.science.schemes.splits import Split
from heart_assets.science.tuning.search import SearchPart, score_part
from heart_assets.study import Study
from heart_assets.warehouse.disk import checksum, digest
from heart_assets.warehouse.fold_store import Arrays
from heart_assets.workflow.inputs import library_version

Params = dict[str, Any]
CURVE_PREFIX = "curve_"


def code_digest(plan: ModelPlan, kind: str) -> str:
    """Changes with the code and libraries behind this kind of task, and with nothing else."""
    files, libraries = dependencies(plan, kind)
    return _digest_as_loaded((Path(__file__), *files), tuple(libraries))


@cache
def _digest_as_loaded(files: tuple[Path, ...], libraries: tuple[str, ...]) -> str:
    return digest(sorted(set(map(checksum, files))), sorted(map(library_version, libraries)))


def with_code(kind: str, expected: str, plan: ModelPlan, *rest: Any) -> Arrays:
    """Results are stored under the parent's code, so a worker must have the same."""
    if code_digest(plan, kind) != expected:
        raise FitError(
            f"{plan.name}: a worker has other code or library versions than this run. "
            "Install the same heart-assets and constraints on every machine, and run again."
        )
    return FUNCTIONS[kind](plan, *rest)


def search(plan: ModelPlan, sample: Sample, part: SearchPart, train: np.ndarray) -> Arrays:
    return {"scores": score_part(plan, part, sample.take(train))}


def refit(plan: ModelPlan, sample: Sample, params: Params, split: Split, shuffles: int) -> Arrays:
    train, test = map(sample.take, split)
    model = fit_model(plan, params, train)
    result = model.predict_all(test.predictors)
    if shuffles:
        result["importance"] = permutation_importance(model, test, shuffles, plan.seed)
    if plan.entry.drops_predictors:
        result["kept"] = model.kept().astype(np.int8)
    if model.learning_curves is not None:
        for name, values in model.learning_curves.items():
            result[f"{CURVE_PREFIX}{name}"] = values.to_numpy()
    return result


def finalise(plan: ModelPlan, sample: Sample, params: Params, metadata: Params) -> Arrays:
    model = fit_model(plan, params, sample)
    model = replace(model, summary=summarise(model, sample))
    result = {"model": np.frombuffer(dump_model(model, metadata), np.uint8)}
    if plan.entry.additive:
        tables = {
            "equation": equation(model),
            "effects": effects(model, sample),
            "odds_ratios": odds_ratios(model, sample),
        }
        if plan.horizons:
            tables["proportional_hazards"] = proportional_hazards(model, sample)
        result |= {
            name: np.frombuffer(each.to_parquet(), np.uint8) for name, each in tables.items()
        }
    return result


def bootstrap(plan: ModelPlan, sample: Sample, params: Params | None, draws: range) -> Arrays:
    return {"risks": refitted_risks(plan, sample, params, draws).ravel()}


FUNCTIONS: dict[str, Callable[..., Arrays]] = {
    "search": search,
    "refit": refit,
    "importance": refit,  # models are not stored, so the shuffles follow a refit
    "final": finalise,
    "bootstrap": bootstrap,
}


def score(saved_model: bytes, predictors: pd.DataFrame) -> np.ndarray:
    return load_model(saved_model).predict(predictors)


def requirements(study: Study) -> dict[str, list[str]]:
    """The libraries, and the code outside this package, on which the study's models depend."""
    needs = [dependencies(plan) for plan in plan_models(study)]
    outside = {str(file) for files, _ in needs for file in files if PACKAGE not in file.parents}
    libraries = {name for _, names in needs for name in names}
    return {"libraries": sorted(libraries), "outside_code": sorted(outside)}
