"""A study's fits: ours beside the plain script and nestkit, model by model, on the same cores.

Ours is wall time from a cold start, with imports, compiling and storing. A baseline's is the time
inside its fits divided by the cores, which forgives it its imports and any idle core.
"""

import os
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import plain
from benchmarks.studies import study_data
from heart_assets.science.fitting.plan import for_cohort, plan_models
from heart_assets.warehouse.fold_store import FoldStore
from heart_assets.workflow.fitter import Fitter
from heart_assets.workflow.model_tasks import ModelTasks, sample_digest
from heart_assets.workflow.progress import Progress
from heart_assets.workflow.workers import LocalWorkers, default_jobs

# The networks start from other random weights than Model.fit does, so only their scores compare.
NETWORK_TOLERANCE = 0.025
RISK_TOLERANCE = 1e-9


@dataclass
class Timing:
    ours: float
    baselines: dict[str, float] = field(default_factory=dict)
    disagreements: list[str] = field(default_factory=list)


def is_network(plan):
    return "layers" in plan.fixed


def compare(study, *, plain_folds=0, peer_folds=0, our_folds=None, jobs=None, models=None):
    """Seconds for each model on `our_folds` folds; a baseline run on fewer is scaled up."""
    data, jobs = study_data(study), jobs or default_jobs()
    sample, folds, timings = data.cohort.sample, data.folds[:our_folds], {}
    with ExitStack() as stack:
        store = FoldStore(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        ours, theirs = (stack.enter_context(closing(LocalWorkers(jobs))) for _ in range(2))
        fitter = Fitter(store, lambda: ours, Progress())
        for plan in plan_models(study):
            if models and plan.name not in models:
                continue
            plan, start = for_cohort(plan, len(sample)), time.perf_counter()
            model = ModelTasks(plan, sample, sample_digest(sample), store)
            fitter.run("folds", [model.fold(fold, shuffles=0) for fold in folds])
            timing = timings[plan.name] = Timing(time.perf_counter() - start)
            sides = [("plain", plain.fit_fold, plain_folds)]
            if peer_folds and (peer := import_module("benchmarks.peer")).supports(plan):
                sides.append(("nestkit", peer.fit_fold, peer_folds))
            for name, fit_fold, count in sides:
                if count:
                    seconds, problem = _baseline(fit_fold, model, folds[:count], theirs)
                    timing.baselines[name] = seconds * len(folds) / jobs
                    timing.disagreements += [f"{plan.name}, {name}: {problem}"] * bool(problem)
            print(f"  {study.name} {plan.name}: {timing}", flush=True)
    return timings


def in_one_queue(study, jobs):
    """The wall and CPU seconds of all the models' folds, queued together as a run queues them."""
    data = study_data(study)
    sample, start, before = data.cohort.sample, time.perf_counter(), sum(os.times()[:4])
    with tempfile.TemporaryDirectory() as folder, closing(LocalWorkers(jobs)) as workers:
        fitter, stages = Fitter(FoldStore(Path(folder)), lambda: workers, Progress()), {}
        for plan in plan_models(study):
            model = ModelTasks(plan, sample, sample_digest(sample), fitter.store)
            stages[plan.name] = [model.fold(fold, shuffles=0) for fold in data.folds]
        fitter.queue(stages)
        for name, wanted in stages.items():
            fitter.run(name, wanted)
    return time.perf_counter() - start, sum(os.times()[:4]) - before


def estimate_plain_search(study, name, candidates):
    """Seconds of the plain search over a whole grid, from a random sample of its candidates."""
    data, jobs = study_data(study), default_jobs()
    [plan] = [plan for plan in plan_models(study) if plan.name == name]
    train = data.cohort.sample.take(data.folds[0].train)
    drawn = np.random.default_rng(0).choice(len(plan.candidates), candidates, replace=False)
    with closing(LocalWorkers(jobs)) as workers:
        futures = [workers.submit(plain.time_candidates, plan, train, [index]) for index in drawn]
        seconds = list(map(workers.result, futures))
    return np.mean(seconds) * len(plan.candidates) / jobs


def _baseline(fit_fold, model, folds, workers):
    """The mean seconds of a fold, and how its results differ from ours, if they do."""
    plan, sample = model.plan, model.sample
    futures = [
        workers.submit(timed_fold, fit_fold, plan, sample.take(fold.train), sample.take(fold.test))
        for fold in folds
    ]
    seconds, gaps = [], []
    for fold, (elapsed, params, risk) in zip(folds, map(workers.result, futures), strict=True):
        seconds.append(elapsed)
        ours, outcome = model.store.require(model.fold(fold, 0).key)["risk"], sample.outcome
        if is_network(plan):
            held_out = outcome[fold.test]
            gaps.append(roc_auc_score(held_out, ours) - roc_auc_score(held_out, risk))
        elif params != model.choice(fold.train).params:
            gaps.append(np.inf)
        else:
            gaps.append(np.abs(ours - risk).max())
    if is_network(plan):
        agree, problem = abs(np.mean(gaps)) <= NETWORK_TOLERANCE, "another mean ROC-AUC"
    else:
        agree, problem = max(gaps) <= RISK_TOLERANCE, "other settings or risks"
    return np.mean(seconds), None if agree else f"{problem} ({gaps})"


def timed_fold(fit_fold, plan, train, test, clock=time.perf_counter):
    if is_network(plan):
        plain.import_keras()
    else:
        plain.pipeline(plan, train)
    start = clock()
    params, risk = fit_fold(plan, train, test.predictors)
    return clock() - start, params, risk
