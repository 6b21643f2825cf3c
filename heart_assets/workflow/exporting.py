"""A study's final model as a frozen release: a folder that needs no home and holds no patient."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

from heart_assets.errors import StudyError
from heart_assets.home import RELEASE_FILE, Home
from heart_assets.reading.new_patients import answers_yes_or_no
from heart_assets.reading.releases import Release
from heart_assets.reporting.exhibits.exhibit import Results
from heart_assets.reporting.release import about
from heart_assets.science.fitting.model import FittedModel
from heart_assets.science.recipes.predictors import Predictor
from heart_assets.study import Label, parse_study
from heart_assets.warehouse.generations import published_studies
from heart_assets.warehouse.querying import read_warehouse
from heart_assets.workflow.final_models import load_final_model, model_warnings
from heart_assets.workflow.outputs import TABLES
from heart_assets.workflow.release_files import release_files


def export_release(
    home: Home, study: str, folder: Path, name: str | None
) -> tuple[Release, list[str]]:
    """Returns the release, and what its maker must know."""
    if folder.exists() or folder.is_symlink():
        raise StudyError(f"{folder} exists, and a release overwrites nothing. Name a new folder.")
    model, warnings = load_final_model(home, study, name), model_warnings(home, study)
    if reason := model.plan.entry.holds_rows:
        raise StudyError(
            f"{model.plan.name} cannot be exported: {reason}. Choose another with --model."
        )
    if not model.summary:
        raise StudyError(
            f"{model.plan.name} was saved by an earlier version, without what a release needs. "
            f"First: heart run {study}"
        )
    results = _published_results(home, study)
    model, hidden = without_rare_levels(model)
    release = Release.of(model, about.describe(results, model) | {"rare_levels": hidden})
    files, notes = release_files(release, results.study)
    # It comes last, so a folder that was cut short is no release.
    files[RELEASE_FILE] = json.dumps(release.content, indent=1) + "\n"
    folder.mkdir(parents=True)
    try:
        for file, text in files.items():
            (folder / file).write_bytes(text.encode())
    except BaseException:
        shutil.rmtree(folder)
        raise
    return release, list(dict.fromkeys([*warnings, *release.about["warnings"], *notes]))


def _published_results(home: Home, study: str) -> Results:
    """The study's summaries, and none of its rows."""
    summaries = [name for name, table in TABLES.items() if "row_id" not in table.columns]
    with read_warehouse(home) as warehouse:
        tables = {
            name: warehouse.execute(f"from {name} where study = ?", [study]).df()
            for name in ("studies", *summaries)
        }
    parsed = parse_study(tables["studies"]["study_file"][0], Path(f"{study}.toml"))
    labels = published_studies(home)[study].get("labels", {})  # with those of its data files
    update = {"labels": {column: Label(**each) for column, each in labels.items()}}
    return Results(parsed.model_copy(update=update), tables)


def without_rare_levels(model: FittedModel) -> tuple[FittedModel, list[str]]:
    """The model without the name of any level that under five patients held, and their columns.
    Yes and no name nobody, and stay."""
    hidden = []

    def masked(column: Predictor) -> Predictor:
        counts = model.summary["predictors"][column.name].get("counts")
        if not (column.levels and counts) or None not in counts or answers_yes_or_no(column.levels):
            return column
        levels = [count and level for count, level in zip(counts, column.levels, strict=True)]
        if column.fill not in levels:
            raise StudyError(
                f"{model.plan.name} cannot be exported: fewer than five patients hold even the "
                f"commonest level of {column.name!r}. Exclude that column, or merge its levels."
            )
        hidden.append(column.name)
        return replace(column, levels=levels)

    imputer, metadata = model.preprocessor.imputer, model.metadata
    imputer = imputer and replace(imputer, columns=list(map(masked, imputer.columns)))
    recipe = replace(model.preprocessor, columns=list(map(masked, model.columns)), imputer=imputer)
    if score := metadata.get("score"):
        rare, inputs = score.get("rare_levels", {}), []
        for seen in score["inputs"]:
            if own := rare.get(seen["name"]):
                if seen["fill"] in own:
                    raise StudyError(
                        f"{model.plan.name} cannot be exported: its score reads {seen['name']!r}, "
                        "of which fewer than five patients hold even the commonest level."
                    )
                seen = seen | {"levels": [each for each in seen["levels"] if each not in own]}
                hidden.append(seen["name"])
            inputs.append(seen)
        metadata = metadata | {"score": score | {"inputs": inputs, "rare_levels": {}}}
    return replace(model, preprocessor=recipe, metadata=metadata), list(dict.fromkeys(hidden))
