"""One outer fold written the usual way: GridSearchCV over a pipeline, and Keras's `Model.fit`.

It takes its grids from the plan and shares no fitting code with the product, so it is both the
baseline for speed and the reference for results. Like the product, it runs on one thread.
"""

import os
import time
import warnings
from dataclasses import replace
from importlib import import_module

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import (
    GridSearchCV,
    StratifiedGroupKFold,
    StratifiedKFold,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

ESTIMATORS = {
    "logistic_regression": ("sklearn.linear_model.LogisticRegression", {}),
    "svm": ("sklearn.svm.SVC", {}),
    "random_forest": ("sklearn.ensemble.RandomForestClassifier", {}),
    "extra_trees": ("sklearn.ensemble.ExtraTreesClassifier", {}),
    "gradient_boosting": ("sklearn.ensemble.GradientBoostingClassifier", {}),
    "xgboost": ("xgboost.XGBClassifier", {"n_jobs": 1}),
    "lightgbm": ("lightgbm.LGBMClassifier", {"n_jobs": 1, "verbose": -1, "force_row_wise": True}),
    "catboost": (
        "catboost.CatBoostClassifier",
        {"thread_count": 1, "verbose": False, "allow_writing_files": False},
    ),
}
SCORING = {"log_loss": "neg_log_loss", "brier": "neg_brier_score"}


def fit_fold(plan, train_sample, test_frame):
    """The chosen settings and the held-out risks."""
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        if "layers" in plan.fixed:
            return {}, _network_risks(plan, train_sample, test_frame)
        params = plan.candidates[0]
        if plan.searches:
            search = grid_search(plan, train_sample, plan.candidates)
            params = plan.candidates[search.best_index_]
        return params, refit(plan, params, train_sample).predict_proba(test_frame)[:, 1]


def time_candidates(plan, sample, candidate_indices):
    """CPU seconds of searching only these candidates, over all inner folds."""
    candidates = [plan.candidates[index] for index in candidate_indices]
    pipeline(plan, sample)  # the import is not part of a candidate's cost
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        start = time.process_time()
        grid_search(plan, sample, candidates)
        return time.process_time() - start


def sampled_seconds(plan, sample):
    """CPU seconds of a fold, scaled up from every fourth candidate on one inner fold, or from one
    of a network's five initialisations. A search's refit is left out."""
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        if "layers" in plan.fixed:
            import_keras()
            start, one = (
                time.process_time(),
                replace(plan, fixed=plan.fixed | {"initialisations": 1}),
            )
            _network_risks(one, sample, sample.predictors[:1])
            return 5 * (time.process_time() - start)
        model, sampled = pipeline(plan, sample), plan.candidates[1::4]
        options = search_options(plan, sample, sampled)
        search = GridSearchCV(model, refit=False, **options | {"cv": options["cv"][:1]})
        start = time.process_time()
        search.fit(sample.predictors, sample.outcome)
        return (
            (time.process_time() - start) * plan.inner_folds * len(plan.candidates) / len(sampled)
        )


def import_keras():
    os.environ.pop("JAX_COMPILATION_CACHE_DIR", None)  # our workers' cache is no part of the script
    os.environ.update(KERAS_BACKEND="jax", JAX_PLATFORMS="cpu", PJRT_NPROC="1")
    return import_module("keras")


def preprocessing(sample, scaling):
    names = list(sample.predictors)
    if scaling == "min_max":
        return ColumnTransformer(
            [("all", make_pipeline(SimpleImputer(strategy="median"), MinMaxScaler()), names)]
        )
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    levels = make_pipeline(
        SimpleImputer(strategy="most_frequent"),
        OneHotEncoder(drop="if_binary", handle_unknown="ignore", sparse_output=False),
    )
    return ColumnTransformer(
        [
            ("numbers", numbers, [name for name in names if name not in sample.categorical]),
            ("levels", levels, [name for name in names if name in sample.categorical]),
        ]
    )


def pipeline(plan, sample, params=None):
    path, options = ESTIMATORS.get(plan.learner, (plan.learner, {}))
    module, _, name = path.rpartition(".")
    estimator = getattr(import_module(module), name)(**options)
    if plan.learner in ESTIMATORS or "random_state" in estimator.get_params():
        estimator.set_params(random_state=plan.seed)
    estimator.set_params(**plan.fixed | (params or {}))
    return Pipeline([("prepare", preprocessing(sample, plan.scaling)), ("model", estimator)])


def search_options(plan, sample, candidates):
    return {
        "param_grid": [
            {f"model__{name}": [value] for name, value in candidate.items()}
            for candidate in candidates
        ],
        "scoring": SCORING.get(plan.select_by, plan.select_by),
        "cv": _splits(sample, plan.inner_folds, plan.seed),
    }


def grid_search(plan, sample, candidates):
    search = GridSearchCV(
        pipeline(plan, sample),
        refit=False,
        error_score="raise",
        **search_options(plan, sample, candidates),
    )
    return search.fit(sample.predictors, sample.outcome, **_weights(plan, sample))


def refit(plan, params, sample):
    model = pipeline(plan, sample, params)
    if not hasattr(model, "predict_proba"):
        folds = 5 if sample.patient is None else _splits(sample, 5, plan.seed)
        model.set_params(model=CalibratedClassifierCV(model["model"], cv=folds, ensemble=False))
    return model.fit(sample.predictors, sample.outcome, **_weights(plan, sample))


def _splits(sample, folds, seed):
    splitter = StratifiedKFold if sample.patient is None else StratifiedGroupKFold
    splitter = splitter(folds, shuffle=True, random_state=seed)
    return list(splitter.split(sample.predictors, sample.outcome, sample.patient))


def _weights(plan, sample):
    if plan.class_weights == "none":
        return {}
    return {"model__sample_weight": compute_sample_weight("balanced", sample.outcome)}


def _network_risks(plan, sample, test_frame):
    keras, settings = import_keras(), plan.fixed
    prepare = preprocessing(sample, plan.scaling)
    matrix, test = prepare.fit_transform(sample.predictors), prepare.transform(test_frame)
    outcome, weight = sample.outcome, _weights(plan, sample).get("model__sample_weight")
    train, watched = _splits(sample, 5, plan.seed)[0]
    risks = []
    for number in range(settings.get("initialisations", 5)):
        keras.backend.clear_session(free_memory=False)
        keras.utils.set_random_seed(plan.seed + number)
        model = keras.Sequential([keras.Input((matrix.shape[1],))])
        for units in settings["layers"]:
            model.add(keras.layers.Dense(units, "relu", kernel_initializer="he_normal"))
            if settings.get("batch_normalisation"):
                model.add(keras.layers.BatchNormalization())
            if settings.get("dropout"):
                model.add(keras.layers.Dropout(settings["dropout"]))
        model.add(keras.layers.Dense(1, "sigmoid", kernel_initializer="he_normal"))
        model.compile("adam", "binary_crossentropy")
        model.fit(
            matrix[train],
            outcome[train],
            sample_weight=None if weight is None else weight[train],
            validation_data=(
                matrix[watched],
                outcome[watched],
                None if weight is None else weight[watched],
            ),
            batch_size=16,
            epochs=settings.get("epochs", 200),
            callbacks=[keras.callbacks.EarlyStopping(patience=15, restore_best_weights=True)],
            verbose=0,
        )
        risks.append(model.predict(test, verbose=0)[:, 0])
    return np.mean(risks, axis=0, dtype=np.float64)
