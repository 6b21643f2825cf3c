"""The time-to-event walk-through as it is written, and a real external validation."""

import io
import shlex
import subprocess
import sys

import pandas as pd
import pytest

from heart_assets import export, predict, run_study
from heart_assets.errors import StudyError
from heart_assets.home import Home
from heart_assets_tests.platform.support import edit, environment, heart, query
from heart_assets_tests.platform.test_docs import examples


def test_the_walkthrough_finds_the_true_risks(heart_home, tmp_path):
    printed = {}
    for line in examples("time-to-event.md", "sh")[0].replace("\\\n", "").splitlines():
        program, *words = shlex.split(line)
        if program.endswith("python"):
            subprocess.run(
                [sys.executable, *words], cwd=tmp_path, env=environment(heart_home), check=True
            )
        else:
            printed[words[0]] = heart(heart_home, *words, cwd=tmp_path).stdout
    assert "By five years: 527 with the event (risk 22.0%), 302 with a competing" in printed["init"]
    assert "risk by five years" in " ".join(printed["run"].split())
    scored = pd.read_csv(io.StringIO(printed["predict"]))
    assert (scored["risk"] - scored["true_risk"]).abs().mean() < 0.03
    assert (scored["risk_365"] < scored["risk"]).all()
    assert (scored["risk"] + scored["competing_risk"] < 1).all()

    assert query(heart_home, "select count(*) from cohorts.simulated where outcome is null") == [
        (900,)
    ]
    page = Home(heart_home).report("simulated").read_text()
    for words in (
        "Hazard ratios of Cox",
        "Proportional hazards in",
        "Incidence by risk",
        "one year",
    ):
        assert words in page
    frame = predict("simulated", pd.read_csv(tmp_path / "simulated.csv"), model="spline_cox")
    assert frame["risk_365"].tolist() == pytest.approx(scored["risk_365"].tolist())
    export("simulated", tmp_path / "release", model="cox")
    assert (
        "527 had the event by five years, 302 a competing event, and 900 were censored before "
        "then. Allowing for that, the risk is 22.0%."
    ) in (tmp_path / "release" / "model_card.html").read_text("utf-8")
    edit(Home(heart_home).studies / "simulated.toml", "1826", "1000")
    with pytest.raises(StudyError, match=r"redefined.*`horizon` was"):
        predict("simulated", frame)


def test_rotterdam_validated_on_gbsg(reference_data, heart_home, tmp_path):
    columns = ["time", "status", "size20_50", "size_over50", "nodes", "nodes_spline", "grade3"]
    training = pd.read_csv(reference_data / "survival" / "rotterdam_design.csv")[columns]
    settings = {
        "data": {"external": [str(reference_data / "survival" / "gbsg_risks.csv")]},
        "validation": {"scheme": "holdout"},
        "evaluation": {"bootstrap": 100},
    }
    results = run_study(
        training, "status", time="time", horizon=1826.25, models=["cox"], settings=settings, jobs=1
    )
    auc = results.table("external_metrics").set_index("metric").loc["roc_auc"]
    assert (auc["patients"], auc["value"]) == (686, pytest.approx(0.681, abs=0.005))
    results.export(tmp_path / "release")
    card = (tmp_path / "release" / "model_card.html").read_text("utf-8")
    assert f"gbsg_risks.csv (686 patients), its ROC-AUC is {auc['value']:.3f} (" in card
    assert str(reference_data) not in card
