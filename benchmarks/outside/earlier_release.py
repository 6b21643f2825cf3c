"""One outer fold of each model as commit f8e5306 fits it. It runs with that checkout's code."""

import pickle
import sys
import time
from pathlib import Path

from heart_assets.science.cohort import Sample
from heart_assets.science.fitting import search
from heart_assets.science.fitting.importance import permutation_importance
from heart_assets.science.fitting.model import fit_model
from heart_assets.science.fitting.plan import for_cohort, plan_models
from heart_assets.science.learners.registry import load_learner
from heart_assets.study import parse_study


def fit_fold(plan, train, test, study):
    load_learner(plan.learner)
    start = time.process_time()
    parts = search.search_parts(plan, *train.predictors.shape)
    means = search.combine(plan, parts, [search.score_part(plan, part, train) for part in parts])
    params = plan.candidates[search.best_candidate(plan, means)]
    searched = time.process_time()
    model = fit_model(plan, params, train)
    risk = model.predict(test.predictors)
    fitted = time.process_time()
    permutation_importance(model, test, study.evaluation.permutations, plan.seed)
    return {
        "risk": risk,
        "params": params,
        "search": searched - start,
        "refit": fitted - searched,
        "importance": time.process_time() - fitted,
    }


if __name__ == "__main__":
    study = parse_study('data = {files = "-", outcome = "-"}', Path("study.toml"))
    for job, result in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
        train, test = (Sample(**each) for each in pickle.loads(Path(job).read_bytes()))
        plans = [for_cohort(plan, len(train) + len(test)) for plan in plan_models(study)]
        found = {plan.name: fit_fold(plan, train, test, study) for plan in plans}
        Path(result).write_bytes(pickle.dumps(found))
