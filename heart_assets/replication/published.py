"""The figures that the two replicated papers print."""

from typing import Any

TITLES = {
    "nested_comparison": (
        "A comparative performance analysis of ensemble learning and regularized neural networks "
        "in cardiovascular risk prediction"
    ),
    "tuned_ensembles": (
        "Enhancing Heart Disease Prediction through Ensemble Learning Techniques with "
        "Hyperparameter Optimization"
    ),
}

# Paper 1. A pair is a mean and its SD over the 25 folds.
CLASS_COUNTS = {1: 165, 0: 138}
CORRELATIONS = {
    "cp": 0.43,
    "thalach": 0.42,
    "slope": 0.35,
    "exang": -0.44,
    "oldpeak": -0.43,
    "ca": -0.39,
    "thal": -0.34,
}
NESTED_SCORES = {
    ("roc_auc", "catboost"): (0.909, 0.041),
    ("roc_auc", "logistic_regression"): (0.906, 0.041),
    ("roc_auc", "random_forest"): (0.905, 0.042),
    ("roc_auc", "gradient_boosting"): (0.903, 0.042),
    ("roc_auc", "dl4"): (0.893, 0.047),
    ("pr_auc", "random_forest"): (0.916, 0.040),
    ("pr_auc", "logistic_regression"): (0.915, 0.041),
    ("pr_auc", "dl1"): (0.912, 0.045),
    ("accuracy", "catboost"): (0.844, 0.047),
    ("f1", "catboost"): (0.862, 0.041),
}
BRIER_RANGE = (0.121, 0.135)
FRIEDMAN = {"roc_auc": 33.418, "pr_auc": 24.052, "f1": 34.744}
FRIEDMAN_PR_AUC_P = 0.0125
BEATEN_BY_CATBOOST = 3  # extra trees, DL4 and LightGBM, by Wilcoxon with Holm on ROC-AUC
PR_AUC_PAIRS_SEPARATED = 0
MCNEMAR_P = 0.804  # CatBoost against logistic regression
CATBOOST_IMPORTANCE = {"ca": (0.057, 0.030), "thal": (0.044, 0.023), "cp": (0.035, 0.025)}

# Paper 2, in percent. Our `random` and `grid` searches stand beside the same tables as the
# `published_random` and `published_grid` settings.
ENSEMBLE_METRICS = ("accuracy", "ppv", "sensitivity", "f1", "kappa")
ENSEMBLE_TABLES = {"default": "Table 3", "random": "Table 5", "grid": "Table 7"}
ENSEMBLE_SCORES = {
    ("default", "random_forest"): (96.00, 95.00, 96.80, 95.90, 91.99),
    ("default", "extra_trees"): (97.23, 95.68, 98.72, 97.18, 94.46),
    ("default", "xgboost"): (96.31, 95.03, 97.45, 96.22, 92.61),
    ("default", "catboost"): (96.31, 94.48, 98.09, 96.25, 93.61),
    ("random", "random_forest"): (96.31, 94.48, 98.09, 96.25, 92.61),
    ("random", "extra_trees"): (97.54, 96.27, 98.72, 97.48, 95.07),
    ("random", "xgboost"): (96.31, 94.48, 98.09, 96.25, 92.61),
    ("random", "catboost"): (96.31, 94.48, 98.09, 96.25, 92.61),
    ("grid", "random_forest"): (96.61, 95.08, 98.09, 96.55, 93.23),
    ("grid", "extra_trees"): (98.15, 97.48, 98.72, 98.10, 96.30),
    ("grid", "xgboost"): (96.30, 94.48, 98.09, 96.25, 92.61),
    ("grid", "catboost"): (96.61, 95.06, 98.09, 96.55, 93.23),
}
SETTING_TABLES = {"random": "Table 4", "grid": "Table 6"}
_FOREST = (
    "n_estimators",
    "max_depth",
    "min_samples_split",
    "min_samples_leaf",
    "max_features",
    "criterion",
    "class_weight",
    "bootstrap",
    "random_state",
)
SETTING_NAMES = {
    "random_forest": _FOREST,
    "extra_trees": _FOREST,
    "xgboost": (
        "n_estimators",
        "max_depth",
        "learning_rate",
        "subsample",
        "colsample_bytree",
        "random_state",
    ),
    "catboost": ("iterations", "depth", "learning_rate", "l2_leaf_reg", "random_state"),
}
SETTINGS: dict[tuple[str, str], tuple[Any, ...]] = {
    ("random", "random_forest"): (200, 10, 5, 1, "sqrt", "entropy", "balanced", False, 42),
    ("random", "extra_trees"): (300, 15, 5, 1, "sqrt", "gini", "balanced", False, 123),
    ("random", "xgboost"): (100, 7, 0.1, 1.0, 1.0, 123),
    ("random", "catboost"): (200, 6, 0.1, 1, 123),
    ("grid", "random_forest"): (200, 15, 2, 1, "sqrt", "gini", None, False, 42),
    ("grid", "extra_trees"): (200, 15, 5, 1, "sqrt", "gini", "balanced", False, 123),
    ("grid", "xgboost"): (100, 7, 0.1, 1.0, 1.0, 123),
    ("grid", "catboost"): (500, 4, 0.1, 5, 123),
}
