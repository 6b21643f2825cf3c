"""Tables that set a paper's printed figures beside ours."""

from collections.abc import Iterator

import pandas as pd

from heart_assets.replication import published
from heart_assets.replication.results import DISEASE_METRICS, replicates_ensembles
from heart_assets.reporting.exhibits.exhibit import Exhibit, Results, headings, or_blank
from heart_assets.reporting.wording import NO_VALUE, decimal
from heart_assets.science.learners.registry import LEARNERS

_ENSEMBLE_TITLES = {
    "Table 3": "default settings",
    "Table 4": "settings chosen by randomised search",
    "Table 5": "after randomised search",
    "Table 6": "settings chosen by grid search",
    "Table 7": "after grid search",
}
_MISPRINT = (
    " The paper’s kappa for CatBoost looks like a misprint: its Table 5 has 92.61 for the same "
    "accuracy, precision and recall."
)


def paper(results: Results) -> Iterator[Exhibit]:
    if replicates_ensembles(results.study):
        yield from sorted([*_scores(results), *_settings(results)], key=lambda each: each.name)
    elif results.study.replication.paper:
        yield _disease(results)
        yield _nested(results)


def _spread(value: float, sd: float, digits: int) -> str:
    return decimal(value, digits) + ("" if pd.isna(sd) else f" ± {decimal(sd, digits)}")


def _nested(results: Results) -> Exhibit:
    rows = []
    for row in results["paper_figures"].itertuples():
        printed = next(each for each in range(5) if round(row.paper, each) == row.paper)
        digits = max(printed, 3) if row.source in ("Scores", "Importance") else printed
        model = "" if pd.isna(row.model) else f", {results.labels.get(row.model, row.model)}"
        rows.append(
            [
                row.quantity + model,
                _spread(row.paper, row.paper_sd, digits),
                _spread(row.ours, row.ours_sd, digits),
                decimal(row.ours - row.paper, digits),
            ]
        )
    return Exhibit(
        "beside_paper",
        "The paper’s figures beside ours",
        ["Figure", "Paper", "Ours", "Difference"],
        rows,
        "± is the standard deviation over the outer folds. The paper gives neither its seeds nor "
        "its grids, so its scores can be met only to within a point or two, and its tests, which "
        "turn on such small differences, may come out otherwise.",
    )


def _disease(results: Results) -> Exhibit:
    rows = []
    for label, own in results.by_model(results["disease_metrics"]):
        values = own.set_index("metric").loc[list(DISEASE_METRICS)].itertuples()
        rows.append(
            [label, *(f"{decimal(row.mean)} ({decimal(row.as_published)})" for row in values)]
        )
    return Exhibit(
        "detecting_disease",
        "The same models as detectors of disease",
        ["Model", *headings(DISEASE_METRICS)],
        rows,
        "Means over the outer folds for detecting disease. In brackets is the figure under the "
        "published label, which is for detecting health. ROC-AUC, accuracy and the Brier score "
        "are the same either way.",
    )


def _exhibit_of(
    source: str, header: list[str], rows: list[list[str]], note: str, text_columns: tuple[int, ...]
) -> Exhibit:
    name = f"paper_{source.lower().replace(' ', '_')}"
    title = f"The paper’s {source}: {_ENSEMBLE_TITLES[source]}"
    return Exhibit(name, title, header, rows, note, text_columns)


def _source(model: str) -> str:
    if model.endswith("_default"):
        return "Ours"
    return "Ours, with its settings" if "_published_" in model else "Ours, with our search"


def _scores(results: Results) -> Iterator[Exhibit]:
    learners = results["models"].set_index("model")["learner"]
    note = "In percent."
    if not results.study.replication.as_published:
        note += (
            " Ours are on distinct patients with the right labels, so they are not meant to match."
        )
    for source, figures in results["paper_figures"].groupby("source"):
        rows, previous = [], None
        for model, own in figures.groupby("model", sort=False):
            if learners[model] != previous:
                previous = learners[model]
                name = LEARNERS[previous].label if previous in LEARNERS else previous
                rows.append([name, "The paper", *(decimal(100 * each, 2) for each in own["paper"])])
            rows.append(["", _source(model), *(decimal(100 * each, 2) for each in own["ours"])])
        header = ["Learner", "Source", "Accuracy", "Precision", "Recall", "F1", "Cohen’s kappa"]
        doubt = _MISPRINT if source == "Table 3" else ""
        yield _exhibit_of(str(source), header, rows, note + doubt, text_columns=(0, 1))


def _settings(results: Results) -> Iterator[Exhibit]:
    settings = results["paper_settings"]
    for search, source in published.SETTING_TABLES.items():
        table = settings[settings["source"] == source]
        if table["ours"].isna().all() and not results.study.replication.as_published:
            continue
        cells = {
            (row.model, row.setting): f"{row.paper} / {or_blank(row.ours) or NO_VALUE}"
            for row in table.itertuples()
        }
        learners = published.SETTING_NAMES
        rows = [
            [setting, *(cells.get((f"{each}_{search}", setting), "") for each in learners)]
            for setting in table["setting"].unique()
        ]
        note = (
            "The paper’s choice / our search’s choice, with a dash until that search has run. Many "
            "candidates tie or nearly tie, so an unprinted seed can change the choice."
        )
        header = ["Setting", *(LEARNERS[each].label for each in learners)]
        yield _exhibit_of(source, header, rows, note, text_columns=tuple(range(len(header))))
