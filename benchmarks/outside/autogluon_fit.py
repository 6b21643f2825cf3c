"""One fit of AutoGluon's `medium_quality` on one thread. It runs in an environment of its own."""

import pickle
import sys
import tempfile
import time
from pathlib import Path

import catboost  # noqa: F401  the imports are not timed
import lightgbm  # noqa: F401
import pandas as pd
import xgboost  # noqa: F401
from autogluon.tabular import TabularPredictor


def fit_fold(train, test):
    rows = pd.DataFrame(train["matrix"]).add_prefix("x").assign(event=train["outcome"])
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        predictor = TabularPredictor("event", eval_metric="log_loss", path=folder, verbosity=0)
        predictor.fit(
            rows, presets="medium_quality", excluded_model_types=["NN_TORCH", "FASTAI"], num_cpus=1
        )
        risk = predictor.predict_proba(pd.DataFrame(test["matrix"]).add_prefix("x"))[1].tolist()
        return {
            "risk": risk,
            "seconds": time.process_time() - start,
            "models": predictor.model_names(),
        }


if __name__ == "__main__":
    for job, result in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
        Path(result).write_bytes(pickle.dumps(fit_fold(*pickle.loads(Path(job).read_bytes()))))
