"""Tables of a time-to-event study: follow-up, further horizons and proportional hazards."""

from collections.abc import Iterator

from heart_assets.reporting.exhibits.exhibit import Exhibit, Results, estimates, headings, or_blank
from heart_assets.reporting.wording import decimal, in_sentence, p_value, percent
from heart_assets.science.evaluation.horizons import HORIZON_METRICS
from heart_assets.science.outcomes.horizons import horizon_words

CAUSES = {"event": "The event", "competing": "The competing event"}


def follow_up(results: Results) -> Iterator[Exhibit]:
    data = results.study.data
    counts = {"events": "Events", "competing": "Competing events", "censored": "Censored"}
    counts = {name: text for name, text in counts.items() if data.competing or name != "competing"}
    yield Exhibit(
        "follow_up",
        "How follow-up had ended by each horizon",
        ["Horizon", *counts.values(), "Followed beyond it", "Risk"],
        [
            [
                horizon_words(data, row["horizon"]),
                *(f"{row[name]:,}" for name in (*counts, "followed")),
                percent(row["risk"], 1),
            ]
            for row in results["follow_up_summary"].to_dict("records")
        ],
        "The risk of the event is the Aalen–Johansen estimate, which allows for censoring.",
    )


def further_horizons(results: Results) -> Iterator[Exhibit]:
    yield Exhibit(
        "further_horizons",
        "Performance by the other horizons",
        ["Model", "Horizon", *headings(HORIZON_METRICS)],
        [
            [label, horizon_words(results.study.data, horizon), *estimates(rows, HORIZON_METRICS)]
            for label, own in results.by_model(results["horizon_metrics"])
            for horizon, rows in own.groupby("horizon")
        ],
        "From all the held-out risks pooled, with 95% intervals that ignore the variation of "
        "training. The verdict uses the first horizon alone.",
        text_columns=(0, 1),
    )


def proportional_hazards(results: Results) -> Iterator[Exhibit]:
    for label, own in results.by_model(results["proportional_hazards"]):
        yield Exhibit(
            f"proportional_hazards_{own['model'].iloc[0]}",
            f"Proportional hazards in {in_sentence(label)}",
            ["Hazard of", "Predictor", "χ²", "df", "p"],
            [
                [
                    CAUSES[row.cause],
                    or_blank(row.predictor) or "All together",
                    decimal(row.statistic, 1),
                    decimal(row.df, 0),
                    p_value(row.p_value),
                ]
                for row in own.itertuples()
            ],
            "Grambsch and Therneau’s test that an effect changes with the rank of the event time, "
            "with no correction for the number of tests. Where p is small, the hazard ratio is an "
            "average over the follow-up; calibration shows whether the risks suffer.",
            text_columns=(0, 1),
        )
