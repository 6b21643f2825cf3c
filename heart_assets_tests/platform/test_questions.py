"""The worked examples of docs/questions.md. All but the study without a model share one run."""

import io
import tomllib

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import tomlkit
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from heart_assets.home import Home
from heart_assets_tests.platform.support import heart, query
from heart_assets_tests.platform.test_docs import examples

BASE, FAIR, MARKER, ALONE, UPDATE, MISSING, TIME = map(
    tomllib.loads, examples("questions.md", "toml")
)
QUICK = {"validation": {"inner_folds": 2}, "evaluation": {"bootstrap": 100, "permutations": 1}}


def patients(rows, seed):
    random = np.random.default_rng(seed)
    days = pd.Timestamp("2019-01-01") + pd.to_timedelta(random.integers(0, 1400, rows), "D")
    frame = pd.DataFrame(
        {
            "admitted": days.strftime("%d/%m/%Y"),
            "age": random.normal(62, 11, rows).round(1),
            "sex": random.choice(["female", "male"], rows),
            "sodium": random.normal(139, 5, rows).round(1),
            "troponin": random.lognormal(0, 0.6, rows).round(3),
        }
    )
    odds = (frame["age"] - 62) / 14 + 0.7 * ((frame["sodium"] - 139) / 5) ** 2 - 2
    frame["died"] = (random.logistic(size=rows) < odds + 1.6 * np.log(frame["troponin"])) * 1
    return frame.assign(troponin=frame["troponin"].mask(random.random(rows) < 0.08))


def old_score(frame):
    return expit(-4 + 0.06 * frame["age"] + 0.5 * np.log(frame["troponin"]))


COHORT, LATER = patients(3000, 0), patients(400, 1)


def run(home, *parts):
    study = {}
    for section, keys in (item for part in (BASE, QUICK, *parts) for item in part.items()):
        names = [*study.get(section, {}).get("names", []), *keys.get("names", [])]
        study[section] = study.get(section, {}) | keys
        if names:
            study[section]["names"] = list(dict.fromkeys(names))
    folder = Home(home).studies
    folder.mkdir(parents=True)
    COHORT.to_csv(folder / "cohort.csv", index=False)
    LATER.to_csv(folder / "later.csv", index=False)
    (folder / "ward.toml").write_text(tomlkit.dumps(study))
    heart(home, "run", "ward")
    return home


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    external = {"data": {"external": ["later.csv"]}}
    return run(
        tmp_path_factory.mktemp("home"), FAIR, MARKER, ALONE, UPDATE, MISSING, TIME, external
    )


def verdict(home):
    return query(home, "select verdict from verdicts")[0][0]


def predicted(home, *options):
    done = heart(home, "predict", "ward", Home(home).studies / "later.csv", *options)
    return pd.read_csv(io.StringIO(done.stdout))


def test_the_five_questions_are_answered_in_one_study(home):
    assert query(home, "select recommended_model from verdicts") == [("spline_regression",)]
    curve = query(
        home,
        "select ci_low from effects where model = 'spline_regression' and predictor = 'sodium' "
        "order by value",
    )
    assert min(curve[0], curve[-1]) > (3,)
    assert ("age", 1.0) in query(home, "select predictor, share from kept_predictors")
    assert "Adding troponin (spline regression against no_marker) improves the risks" in verdict(
        home
    )

    absent = COHORT["troponin"].isna().sum()
    assert f"no value in {absent} of 3,000 rows" in verdict(home)
    fit = sm.Logit(COHORT["died"], sm.add_constant(logit(old_score(COHORT))), missing="drop")
    terms = query(home, "select coefficient from equations where model = 'updated' order by term")
    assert np.ravel(terms) == pytest.approx(fit.fit(disp=0).params.to_numpy(), abs=1e-6)

    analyses = query(home, "select distinct analysis from sensitivity_analyses order by 1")
    assert analyses == [("indicator",), ("simple",), ("weighted",)]
    assert "can leak the outcome" in verdict(home)

    assert query(home, "select count(distinct period) from period_metrics") == [(3,)]
    assert query(home, "select count(distinct population) from case_mix") == [(4,)]
    figures = {file.stem for file in Home(home).report("ward").parent.glob("figures/*.png")}
    assert {"effect_curves", "period_forest", "period_calibration", "period_decisions"} < figures
    assert "external_decisions" in figures

    risks = predicted(home, "--model", "updated")["risk"]
    np.testing.assert_allclose(risks, expit(terms[0][0] + terms[1][0] * logit(old_score(LATER))))
    stored = "select risk from external_predictions where model = 'updated' order by row_id"
    np.testing.assert_allclose(np.ravel(query(home, stored)), risks.dropna())


def test_a_score_is_validated_alone(tmp_path):
    home, known = run(tmp_path, ALONE), COHORT.dropna()
    [(mean, low, high)] = query(
        home, "select mean, ci_low, ci_high from metrics where metric = 'roc_auc'"
    )
    assert low < mean == pytest.approx(roc_auc_score(known["died"], old_score(known)))
    assert mean < high
    assert "too high on average" in verdict(home)
    scored = predicted(home)
    np.testing.assert_allclose(scored["risk"], old_score(LATER))
    assert set(scored["no_risk_reason"].dropna()) == {"the score old has no value"}
