"""The README and the tutorial quote what the product writes. To renew their figures:

UPDATE_SNAPSHOT=1 pytest -k test_readme
"""

import os
import re
import shlex
from xml.etree import ElementTree

import pandas as pd

from heart_assets.home import PACKAGE
from heart_assets_tests.platform.support import heart

DOCS = PACKAGE.parent / "docs"
README, TUTORIAL = (
    " ".join(page.read_text("utf-8").replace("\n>", "\n").split())
    for page in (DOCS.parent / "README.md", DOCS / "tutorial.md")
)


def run(home, study, *models):
    """The report's folder, and a reader of its tables about logistic regression."""
    [command] = re.findall(rf"heart (run {study} --models \S+)", TUTORIAL)
    heart(home, *shlex.split(command)[: 3 if models else None], *models)
    report = home / "reports" / study

    def table(name, rows="index >= 0"):
        found = pd.read_csv(report / "tables" / f"{name}.csv").query(rows)
        return found[found["model"] == "logistic_regression"] if "model" in found else found

    return report, table


def assert_same_words(report, figure, copy):
    drawn, shown = report / "figures" / f"{figure}.svg", DOCS / "figures" / f"{copy}.svg"
    if os.environ.get("UPDATE_SNAPSHOT"):
        shown.write_bytes(drawn.read_bytes())
    now, kept = (
        [text.text for text in ElementTree.parse(each).iterfind(".//{*}text")]
        for each in (drawn, shown)
    )
    assert kept == now, copy


def missing(page, *passages):
    return [passage for passage in passages if passage not in page]


def test_what_is_quoted_of_cleveland(heart_home):
    report, table = run(heart_home, "cleveland")
    quoted = re.search(r"\*\*(Prefer .*?) \[…\]", README)[1].replace("**", "")
    verdict = " ".join(table("verdicts")["verdict"].item().split())
    assert verdict.startswith(quoted)
    assert "leaves out the variation of tuning" in verdict

    aucs = table("leaderboard")["ROC-AUC"]
    xgboost = table("against_leader", "Model == 'XGBoost'").iloc[0]
    benefit = table("threshold_metrics", "threshold == 0.2").iloc[0]
    women, men = (
        table("subgroup_metrics", f"metric == 'sensitivity' and level == '{code}'").iloc[0]
        for code in "01"
    )
    assert not missing(
        TUTORIAL,
        "ROC-AUCs of {:.3f}, {:.3f} and {:.3f}".format(*aucs),
        f"Wilcoxon's test gives p {xgboost['p, Wilcoxon, on folds'].replace('<', '< ')} for",
        f"overlap gives {float(xgboost['p, Corrected t, widened']):.2f}",
        f"XGBoost to be {-xgboost['95% interval, low']:.3f} worse",
        f"then {benefit['net_benefit']:.3f}, against {benefit['treat_all']:.3f}",
        f"by {100 * table('instability')['mape'].item():.1f} percentage points",
        f"{women['value']:.2f} in women and {men['value']:.2f} in men, but with {women['events']}",
        f"from {women['ci_low']:.2f} to {women['ci_high']:.2f}",
    )
    assert_same_words(report, "ranking", "cleveland_ranking")
    assert_same_words(report, "calibration", "cleveland_calibration")


def test_what_is_quoted_of_four_hospitals(heart_home):
    report, table = run(heart_home, "four_hospitals", "logistic_regression")
    sites = table("site_metrics").pivot(index="site", columns="metric", values="value")
    aucs, ratio = sites["roc_auc"], sites["observed_expected"]
    span = f"{aucs.min():.2f} to {aucs.max():.2f}"
    assert f"logistic regression scores {span}." in README
    assert not missing(
        TUTORIAL,
        f"ROC-AUC runs from {span}",
        f"{ratio['Hungary']:.2f} in Hungary",
        f"{ratio['Switzerland']:.2f} in Switzerland",
        f"Its mean, {ratio.mean():.2f},",
    )
    assert_same_words(report, "site_forest", "four_hospitals_sites")
