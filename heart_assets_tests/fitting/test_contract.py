"""What holds for every learner."""

import json
import os
import pickle
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from heart_assets.errors import FitError
from heart_assets.science.fitting.model import fit_model
from heart_assets.science.fitting.saving import dump_model
from heart_assets.science.learners.registry import learners_for
from heart_assets_tests.fitting.examples import SMALL, make_sample, plan_of

LEARNERS = learners_for("binary")  # recalibration needs a score, and has tests of its own
TRAIN, TEST = make_sample(150), make_sample(600, seed=1)
every_learner = pytest.mark.parametrize("name", LEARNERS)


def fit(name, sample=TRAIN, candidate=-1, **changes):
    plan = replace(plan_of(name, SMALL[name]), **changes)
    return fit_model(plan, plan.candidates[candidate], sample)


fitted = cache(fit)


@every_learner
def test_learns_repeatably_and_leaves_no_trace(name, capfd, recwarn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    risks = fit(name).predict(TEST.predictors)
    assert risks.dtype == np.float64
    assert ((risks >= 0) & (risks <= 1)).all()
    assert roc_auc_score(TEST.outcome, risks) > 0.7
    np.testing.assert_array_equal(risks, fitted(name).predict(TEST.predictors))
    assert capfd.readouterr() == ("", "")
    assert not recwarn.list
    assert not list(tmp_path.iterdir())


@every_learner
def test_a_risk_depends_on_its_own_row_alone(name):
    model, frame = fitted(name), TEST.predictors
    risks = model.predict(frame)
    changed = frame.copy()
    changed.loc[0, ["age", "pain, [type]"]] = [1e6, "never seen"]
    np.testing.assert_array_equal(model.predict(changed)[1:], risks[1:])
    np.testing.assert_allclose(model.predict(frame.iloc[::-1, ::-1])[::-1], risks, atol=1e-7)
    np.testing.assert_allclose(model.predict(frame.iloc[[550]]), risks[[550]], atol=1e-7)
    assert model.predict(frame.iloc[:0]).shape == (0,)


@every_learner
def test_balanced_weights_raise_the_risk_of_a_rare_outcome(name):
    assert TRAIN.outcome.mean() < 0.4
    # The simplest candidate: a model that memorises its rows has no use for their weights.
    plain, weighted = (
        fit(name, candidate=0, class_weights=weights).predict(TEST.predictors)
        for weights in ("none", "balanced")
    )
    assert weighted.mean() > plain.mean() + 0.01


@every_learner
def test_fits_grouped_patients_with_three_events(name):
    sample = make_sample(150, grouped=True)
    events, others = (np.flatnonzero(sample.outcome == label) for label in (1, 0))
    small = sample.take(np.concatenate([events[:3], others]))
    assert np.isfinite(fit(name, small).predict(TEST.predictors)).all()


@every_learner
def test_one_outcome_is_an_error(name):
    with pytest.raises(FitError, match=f"{name} could not be fitted.*only one outcome"):
        fit(name, TRAIN.take(np.flatnonzero(TRAIN.outcome == 0)))


@every_learner
def test_extras_come_only_from_the_learners_that_have_them(name):
    assert (fitted(name).learning_curves is not None) == name.startswith("dl")
    assert fitted(name).plan.entry.additive == name.endswith(("regression", "net"))


def test_saved_models_give_the_same_risks_in_a_new_process(tmp_path):
    saved = {name: dump_model(fitted(name), {}) for name in LEARNERS}
    script = """
import json, pickle, sys
from heart_assets.science.fitting.saving import load_model
saved, frame = pickle.load(sys.stdin.buffer)
print(json.dumps({name: load_model(saved[name]).predict(frame).tolist() for name in saved}))
"""
    # The rest is inherited, since it may choose the BLAS kernels and so the last digit.
    environment = {name: value for name, value in os.environ.items() if "KERAS" not in name}
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=pickle.dumps((saved, TEST.predictors)),
        capture_output=True,
        env=environment | {"HOME": str(tmp_path), "KERAS_BACKEND": "tensorflow"},
        check=True,
    )
    assert done.stderr == b""
    assert not (tmp_path / ".keras").exists()
    risks = json.loads(done.stdout)
    for name in LEARNERS:
        np.testing.assert_array_equal(risks[name], fitted(name).predict(TEST.predictors), name)
