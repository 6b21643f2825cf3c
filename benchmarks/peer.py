"""One outer fold through nestkit, a nested-validation package, for the classical models."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from nestkit import NestedCVClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

from benchmarks import plain


class _CalibratedLast(Pipeline):
    """nestkit asks the refitted model for risks, which an SVM has only once it is calibrated."""

    def fit(self, matrix, outcome):
        self.training_ = matrix, outcome
        return super().fit(matrix, outcome)

    def predict_proba(self, matrix):
        calibrated = CalibratedClassifierCV(self["model"], ensemble=False)
        model = Pipeline([self.steps[0], ("model", calibrated)])
        return model.fit(*self.training_).predict_proba(matrix)


def supports(plan):
    return plan.learner in plain.ESTIMATORS and plan.class_weights == "none"


def fit_fold(plan, train_sample, test_frame):
    """The chosen settings and the held-out risks, for numeric columns and one row a patient."""
    # nestkit turns a frame into an array, so the pipeline must find its columns by position.
    names = list(train_sample.predictors)
    by_position = replace(
        train_sample,
        predictors=train_sample.predictors.set_axis(range(len(names)), axis=1),
        categorical=tuple(map(names.index, train_sample.categorical)),
    )
    model = plain.pipeline(plan, by_position)
    if not hasattr(model, "predict_proba"):
        model = _CalibratedLast(model.steps)
    options = plain.search_options(plan, by_position, plan.candidates)
    train, test = np.split(np.arange(len(train_sample) + len(test_frame)), [len(train_sample)])
    nested = NestedCVClassifier(
        model,
        options["param_grid"],
        outer_cv=[(train, test)],
        inner_cv=options["cv"],
        scoring=options["scoring"],
    )
    # It scores the fold too; these stand-in labels reach only those scores, which are not used.
    outcome = np.concatenate([train_sample.outcome, test % 2])
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        nested.fit(pd.concat([train_sample.predictors, test_frame[names]]).to_numpy(), outcome)
    fold = nested.results_.fold_results_[0]
    params = {name.removeprefix("model__"): value for name, value in fold.best_params.items()}
    return params, fold.y_proba_raw[:, 1]
