"""The baseline for `benchmarks.time_to_event peer`. It runs in an environment of its own, since
scikit-survival is under the GPL and is no dependency.

Reads rows as CSV, and prints for each model its CPU seconds and every row's held-out score.
The whole nested search takes long, so it is sampled: `GridSearchCV` scores one of the five inner
folds of the first outer fold, that time counts 25 times, and every outer fold refits its choice.
"""

import sys
from time import process_time

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV, KFold
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

MODELS = {
    "cox": (CoxPHSurvivalAnalysis(ties="efron"), {"alpha": [100, 10, 1]}),
    "forest": (
        RandomSurvivalForest(low_memory=True, random_state=0),
        {"min_samples_leaf": [27, 9, 3]},
    ),
    "booster": (GradientBoostingSurvivalAnalysis(random_state=0), {"max_depth": [1, 3, 5]}),
}

rows = pd.read_csv(sys.stdin)
fold = rows.pop("fold").to_numpy()
outcome = Surv.from_arrays(rows.pop("status") == 1, rows.pop("time"))
matrix = ((rows - rows.mean()) / rows.std()).to_numpy()
for name, (model, grid) in MODELS.items():
    inner = [next(KFold(5, shuffle=True, random_state=0).split(matrix[fold != 0]))]
    start = process_time()
    search = GridSearchCV(model, grid, cv=inner, refit=False)
    model.set_params(**search.fit(matrix[fold != 0], outcome[fold != 0]).best_params_)
    searched, scores = process_time(), np.zeros(len(rows))
    for held_out in (fold == number for number in range(5)):
        model.fit(matrix[~held_out], outcome[~held_out])
        scores[held_out] = model.predict(matrix[held_out])
    print(name, round(25 * (searched - start) + process_time() - searched, 1), *scores)
