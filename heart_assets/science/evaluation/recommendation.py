"""The ranking and the recommendation that follow from the tests between models."""

import numpy as np

from heart_assets.science.evaluation.evidence import SCORES, Evidence
from heart_assets.science.evaluation.result import CALLS, INTERVAL, Row, Rows, result
from heart_assets.science.statistics.estimates import ALPHA, holm
from heart_assets.tables import MODEL, flag, integer, number, text


@result(
    "One row for each model and comparator, in order of mean ROC-AUC. A score that some rows "
    "lack, or its update, is placed by how it compares on the rows that have it.",
    MODEL
    | {
        "label": text("The name shown in the report."),
        "comparator": flag("Whether it is an existing score, not a model fitted here."),
        "rank": integer("Its place, from 1."),
        "roc_auc": number("Its mean ROC-AUC."),
        "p_chance": number("Two-sided p against a ROC-AUC of 0.5, with Holm's; 1 if below."),
        "standing": text("leader (the best fitted model), or the conclusion against the leader."),
        "difference": number("Its ROC-AUC minus the leader's."),
    }
    | INTERVAL
    | {
        "p_adjusted": number("The deciding test against the leader, with Holm's correction."),
        "recommended": flag("Whether it is the simplest model that is not shown to be worse."),
    },
    needs=(*SCORES, "comparisons", "added_value"),
    ignores=CALLS,
)
def ranking(evidence: Evidence) -> Rows:
    estimate = evidence.estimate("roc_auc", here=True)
    p_chance = holm(np.where(estimate.value < 0.5, 1, estimate.p_value(0.5)))
    standings = _standings(evidence)
    contenders = [
        index
        for index in evidence.ranked_models
        if standings[evidence.models[index]]["standing"] != "different"
    ]
    complexity = evidence.catalogue["complexity"]
    # A weak model can be too noisy to tell from the leader; it must also beat chance.
    passed = _passed_over(evidence, [evidence.models[at] for at in contenders])
    choice = min(
        contenders,
        key=lambda at: (
            not p_chance[at] < ALPHA,
            evidence.models[at] in passed,
            complexity.iloc[at],
        ),
    )
    for rank, index in enumerate(evidence.order, 1):
        yield standings[evidence.models[index]] | {
            "model": evidence.models[index],
            "label": evidence.catalogue["label"].iloc[index],
            "comparator": evidence.is_comparator[index],
            "rank": rank,
            "roc_auc": estimate.value[index],
            "p_chance": p_chance[index],
            "recommended": index == choice,
        }


def _passed_over(evidence: Evidence, contenders: list[str]) -> set[str]:
    """Of two that differ only in predictors, the larger, unless those are shown to be useful."""
    added = evidence.tables["added_value"]
    added = added[added["model"].isin(contenders) & added["baseline"].isin(contenders)]
    return set(added["baseline"].where(added["useful"].astype(bool), added["model"]))


def _standings(evidence: Evidence) -> dict[str, Row]:
    leader = evidence.models[evidence.ranked_models[0]]
    tests = evidence.tables["comparisons"]
    standings: dict[str, Row] = {leader: {"standing": "leader"}}
    for test in tests[tests["decides"] & (tests["metric"] == "roc_auc")].itertuples():
        if leader in (test.model_a, test.model_b):
            other, sign = (test.model_b, -1) if test.model_a == leader else (test.model_a, 1)
            low, high = sorted((sign * test.ci_low, sign * test.ci_high))
            standings[other] = {
                "standing": test.conclusion,
                "difference": sign * test.difference,
                "ci_low": low,
                "ci_high": high,
                "p_adjusted": test.p_adjusted,
            }
    return standings
