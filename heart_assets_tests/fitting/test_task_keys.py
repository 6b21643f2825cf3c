import numpy as np
import pytest

from heart_assets.science.schemes.base import Fold
from heart_assets.warehouse.disk import checksum
from heart_assets.workflow import tasks
from heart_assets.workflow.model_tasks import ModelTasks
from heart_assets_tests.fitting.examples import make_sample, plan_of

EVERY_KIND = {"search", "refit", "importance", "final"}


def keys():
    model = ModelTasks(plan_of("logistic_regression"), make_sample(), "rows", None)
    fold = Fold(0, 0, np.arange(90), np.arange(90, 120))
    final = model.final({})
    wanted = (model.fold(fold, 5), model.reweighted(fold, "balanced"), final, *final.after)
    assert {task.key.split("/")[0] for task in wanted} == {model.folder}
    return {task.kind: task.key for task in wanted}


@pytest.mark.parametrize(
    ("edited", "discarded"),
    [
        ("fitting/importance.py", {"importance"}),
        ("fitting/saving.py", {"final"}),
        ("fitting/model.py", EVERY_KIND - {"search"}),
        ("tuning/search.py", EVERY_KIND),
        ("metrics/scorers.py", EVERY_KIND),
        ("recipes/registry.py", EVERY_KIND),
        ("schemes/splits.py", EVERY_KIND),
        ("outcomes/registry.py", EVERY_KIND),
        ("learners/logistic_regression.py", EVERY_KIND),
        ("learners/svm.py", set()),
        ("schemes/registry.py", set()),
        ("learners/registry.py", set()),
        ("words.py", set()),
        ("outcomes/terms.py", set()),
        ("outcomes/horizons.py", set()),
    ],
)
def test_an_edit_discards_only_the_tasks_that_it_can_change(edited, discarded, monkeypatch):
    monkeypatch.setattr(tasks, "_digest_as_loaded", tasks._digest_as_loaded.__wrapped__)
    before = keys()
    monkeypatch.setattr(tasks, "checksum", lambda file: checksum(file) + "+" * file.match(edited))
    after = keys()
    assert set(before) == EVERY_KIND
    assert {kind for kind in before if before[kind] != after[kind]} == discarded
