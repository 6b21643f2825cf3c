"""The slow sides of a comparison, in CPU seconds on one thread. A folder can keep their results."""

import os
import pickle
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from benchmarks import fits, plain
from benchmarks.studies import TWELVE, fold_samples, study_data, study_of
from heart_assets.science.fitting.plan import plan_models
from heart_assets.science.recipes.registry import RECIPES
from heart_assets.workflow.workers import ONE_THREAD, LocalWorkers

EARLIER = "f8e5306"
HERE = Path(__file__).parent


@dataclass
class Baselines:
    folder: Path
    autogluon_python: str | None = None

    def earlier_tree(self):
        if not (tree := self.folder / EARLIER).exists():
            with tempfile.TemporaryFile() as packed:
                subprocess.run(
                    ["git", "archive", EARLIER], cwd=HERE.parent, stdout=packed, check=True
                )
                packed.seek(0)
                with tarfile.open(fileobj=packed) as archive:
                    archive.extractall(tree, filter="data")
        return tree

    def earlier(self, cohort, fold):
        """Each model's risks and seconds at the earlier commit, which has only the full grids."""

        def job():
            names = ("predictors", "categorical", "outcome", "patient")
            return [
                {name: vars(each)[name] for name in names} for each in fold_samples(cohort, fold)
            ]

        return self._outside(sys.executable, "earlier_release", f"{cohort}-{fold}", job)

    def earlier_run(self, cohort):
        """Its whole default run, from one fold: 25 folds, as many refits, and the final models.

        Starting, the statistics and the report are left out.
        """
        models = self.earlier(cohort, 0).values()
        search, refit, importance = (
            sum(model[part] for model in models) for part in ("search", "refit", "importance")
        )
        return 25 * (search + 2 * refit + importance) + 1.25 * (search + refit)

    def autogluon(self, cohort, fold):
        """On the imputed and coded rows that our models see."""

        def job():
            samples = fold_samples(cohort, fold)
            recipe = RECIPES["standard"].fit(samples[0])
            return [
                {
                    "matrix": recipe.transform(each.predictors).tolist(),
                    "outcome": each.outcome.tolist(),
                }
                for each in samples
            ]

        return self._outside(self.autogluon_python, "autogluon_fit", f"{cohort}-{fold}", job)

    def plain(self, cohort):
        """Each model's seconds for one fold of the plain script, from a sample of its fits."""
        if not (file := self.folder / f"{cohort}-plain.pickle").exists():
            plans = plan_models(study_of(cohort, f"[models]\nnames = {TWELVE}\ntuning = 'grid'"))
            train, _ = fold_samples(cohort, 0)
            with closing(LocalWorkers(1)) as worker:
                futures = {p.name: worker.submit(plain.sampled_seconds, p, train) for p in plans}
                file.write_bytes(pickle.dumps({name: f.result() for name, f in futures.items()}))
        return pickle.loads(file.read_bytes())

    def plain_fold(self, study):
        """Each model's seconds for the whole of the study's first fold, in the plain script."""
        if not (file := self.folder / f"{study.name}-plain-fold.pickle").exists():
            data, seconds = study_data(study), {}
            samples = [
                data.cohort.sample.take(getattr(data.folds[0], k)) for k in ("train", "test")
            ]
            with closing(LocalWorkers(1)) as worker:
                for plan in plan_models(study):
                    job = fits.timed_fold, plain.fit_fold, plan, *samples, time.process_time
                    seconds[plan.name] = worker.submit(*job).result()[0]
            file.write_bytes(pickle.dumps(seconds))
        return pickle.loads(file.read_bytes())

    def _outside(self, python, script, name, job):
        if not (result := self.folder / f"{name}-{script}.pickle").exists():
            with tempfile.NamedTemporaryFile() as given:
                Path(given.name).write_bytes(pickle.dumps(job()))
                subprocess.run(
                    [python, HERE / "outside" / f"{script}.py", given.name, result],
                    env=os.environ | ONE_THREAD | {"PYTHONPATH": str(self.earlier_tree())},
                    check=True,
                )
        return pickle.loads(result.read_bytes())
