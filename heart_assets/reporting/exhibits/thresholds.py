"""The table of what acting at each threshold would do."""

from collections.abc import Iterator

from heart_assets.reporting.exhibits.exhibit import Exhibit, Results, headings
from heart_assets.reporting.wording import decimal, exact_percent, percent
from heart_assets.science.evaluation.curves import AT_THRESHOLD
from heart_assets.science.outcomes.registry import outcome_of
from heart_assets.science.schemes.registry import scheme_of

_CELLS = ["true_positives", "false_positives", "false_negatives", "true_negatives"]


def thresholds(results: Results) -> Iterator[Exhibit]:
    choice, table = results.choice, results["threshold_metrics"]
    scores = [each.model for each in results.ranking if each.comparator and each is not choice]
    place = {name: at for at, name in enumerate((choice.model, *scores))}
    table = table.assign(place=table["model"].map(place), rows=table[_CELLS].sum(axis=1))
    table = table[table["shown"] & table["place"].notna()].sort_values(["threshold", "place"])
    digits = 4 if table["net_benefit"].max() < 0.1 else 3
    rows = [
        [
            exact_percent(row.threshold),
            *[results.labels[row.model]] * bool(scores),
            percent((row.true_positives + row.false_positives) / max(row.rows, 1), 1),
            *(decimal(getattr(row, name)) for name in AT_THRESHOLD),
            *(decimal(value, digits) for value in (row.net_benefit, row.treat_all)),
        ]
        for row in table.itertuples()
    ]
    names = ["Threshold", *["Model"] * bool(scores)]
    note = (
        f"The marked row is at the study’s threshold, {results.threshold_words}. Choose one "
        "by the harms of a missed event and of a needless treatment, not from this table. “Treat "
        "all” is the net benefit of treating everyone; that of treating no one is 0."
    )
    if scheme_of(results.study).resamples or scheme_of(results.study).part:
        note += " Patients are pooled here, so figures can differ from the leaderboard’s means."
    yield Exhibit(
        "thresholds",
        "Acting at several thresholds" if scores else f"{choice.label} at several thresholds",
        [*names, "Predicted positive", *headings(AT_THRESHOLD), "Net benefit", "Treat all"],
        rows,
        note + " All figures allow for censoring." * outcome_of(results.study).censors,
        text_columns=tuple(range(len(names))),
        marked_row=list(table["chosen"]).index(True),
    )
