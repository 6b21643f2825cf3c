import json
import subprocess
import sys
from dataclasses import asdict
from importlib.metadata import version

import pytest
from sklearn.model_selection import ParameterGrid, RandomizedSearchCV
from sklearn.tree import DecisionTreeClassifier

from heart_assets.errors import StudyError
from heart_assets.science.fitting.checking import check_plan, supports_weights
from heart_assets.science.fitting.dependencies import dependencies
from heart_assets.science.learners.registry import LEARNERS, load_learner
from heart_assets.science.learners.searches import Size
from heart_assets.science.tuning.cost import refit_seconds, search_seconds
from heart_assets_tests.fitting.examples import plan_of, plans_of


def test_the_default_is_fourteen_models_with_their_grids_in_scikit_learns_order():
    plans = plans_of("")
    assert [len(plan.candidates) for plan in plans] == [8, 12, 12, 16, *[18] * 6, *[1] * 4]
    assert min(plans, key=lambda plan: plan.complexity).label == "Logistic regression"
    for plan in plans:
        assert plan.candidates == list(ParameterGrid(plan.grid or {}))
        assert json.loads(json.dumps(asdict(plan))) == asdict(plan)
        assert (
            0 < refit_seconds(plan, Size(300, 90, 13)) < refit_seconds(plan, Size(30_000, 9000, 13))
        )
        assert (search_seconds(plan, Size(300, 90, 13)) > 0) == plan.searches
        load_learner(plan.learner).check(plan.fixed | plan.candidates[-1])


def test_planning_imports_no_model_library():
    script = """
import sys
from heart_assets.science.fitting.checking import check_plan
from heart_assets.science.fitting.dependencies import dependencies
from heart_assets_tests.fitting.examples import plans_of, search_parts
for plan in plans_of(""):
    check_plan(plan), dependencies(plan), search_parts(plan, 10**5)
print({"sklearn", "xgboost", "lightgbm", "catboost", "keras", "jax"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_random_tuning_draws_what_randomized_search_cv_draws():
    grid = "grid = {max_depth = [1, 2, 3, 4, 5], min_samples_leaf = [1, 2, 3]}"
    plan = plan_of("random_forest", f'tuning = "random"\ndraws = 6\n{grid}')
    search = RandomizedSearchCV(
        DecisionTreeClassifier(), plan.grid[0], n_iter=6, random_state=42, cv=2
    ).fit([[0], [1], [2], [3]], [0, 1, 0, 1])
    assert plan.candidates == search.cv_results_["params"]
    assert len(plan_of("random_forest", f'tuning = "random"\n{grid}').candidates) == 15


SAMPLED = {"subsample": 0.8, "colsample_bytree": 0.8}


@pytest.mark.parametrize(
    ("name", "entry", "fixed", "candidates"),
    [
        ("xgboost", "grid.max_depth = [1, 2]", SAMPLED, 2),
        ("xgboost", "grid.subsample = [0.5, 1]", {"colsample_bytree": 0.8}, 2),
        ("xgboost", "fixed.max_depth = 2", SAMPLED | {"max_depth": 2}, 9),
        ("xgboost", 'tuning = "default"', {}, 1),
        ("xgboost", 'tuning = "fixed"\nfixed.max_depth = 2', {"max_depth": 2}, 1),
        ("variant", 'learner = "xgboost"', SAMPLED, 18),
        ("variant", 'learner = "xgboost"\ngrid.max_depth = [1, 2]', {}, 2),
        ("dl1", 'tuning = "default"', LEARNERS["dl1"].fixed, 1),
    ],
)
def test_what_an_entry_inherits(name, entry, fixed, candidates):
    plan = plan_of(name, entry)
    assert (plan.fixed, len(plan.candidates)) == (fixed, candidates)


def test_the_svm_is_chosen_by_its_decision_values():
    chosen_by = {plan.name: plan.select_by for plan in plans_of("")}
    assert (chosen_by["logistic_regression"], chosen_by["svm"]) == ("log_loss", "roc_auc")


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ('names = ["xgbost"]', r"line 7: models.names: unknown model 'xgbost'. Did you mean 'xgb"),
        ('names = ["svm", "svm"]', "models.names: 'svm' is listed twice"),
        ('names = ["svm"]\n[models.dl1]', "line 8: models.dl1: add 'dl1' to models.names"),
        ('[models.svm]\nlearner = "svn"', "line 8: models.svm.learner: unknown model"),
        ('[models.svm]\nlearner = "svm"\nestimator = "a.B"', "not both"),
        ('[models.svm]\nestimator = "SVC"', "models.svm.estimator: give a full import path"),
        ('[models.svm]\ntuning = "fixed"\ngrid = {C = [1]}', "models.svm.grid: .* no grid"),
        ('[models.dl1]\ntuning = "random"', "models.dl1.grid: .* needs a grid"),
        ("[models.svm]\nfixed = {C = 1}\ngrid = {C = [1]}", "'C' is in the grid too"),
        ("[models.svm]\nfixed = {C = 2020-01-01}", "models.svm.fixed: .* date"),
        (
            "[models.svm.grid]\n" + "\n".join(f"{key} = {list(range(99))}" for key in "abcde"),
            "over the limit of 100,000",
        ),
    ],
)
def test_a_wrong_study_names_the_key(models, message):
    with pytest.raises(StudyError, match=message):
        plans_of(models)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('estimator = "sklearn.nowhere.Tree"', "models.own.estimator: cannot import"),
        ('estimator = "sklearn.tree.Tre"', "models.own.estimator: cannot import"),
        ('estimator = "math.sqrt"', "not a scikit-learn estimator class"),
        ('estimator = "sklearn.linear_model.Ridge"', "not a classifier"),
        ('estimator = "sklearn.ensemble.VotingClassifier"', "missing 1 required"),
        ('estimator = "sklearn.svm.NuSVC"\ngrid.gama = [1]', "no setting 'gama'.*'gamma'"),
        ('learner = "random_forest"\ngrid.max_depth = [2, 0]', "'max_depth' parameter"),
        ('learner = "dl1"\nfixed.dropout = 1.5', "dropout: "),
        *(
            (f'learner = "{name}"\nfixed.typo = 1\n[scores.old]\ncolumn = "a"', "no setting 'typo'")
            for name in LEARNERS
            if "binary" in LEARNERS[name].outcomes
        ),
    ],
)
def test_wrong_settings_are_refused_before_any_fit(entry, message):
    with pytest.raises(StudyError, match=message):
        check_plan(plan_of("own", entry))


def test_weights_need_an_estimator_that_takes_them():
    neighbours = 'estimator = "sklearn.neighbors.KNeighborsClassifier"'
    assert supports_weights(plan_of("own", 'estimator = "sklearn.naive_bayes.GaussianNB"'))
    assert not supports_weights(plan_of("own", neighbours))
    with pytest.raises(StudyError, match="takes no sample weights"):
        check_plan(plan_of("own", neighbours, 'class_weights = "balanced"'))


def test_a_learner_depends_on_its_own_code_and_libraries():
    needs = {plan.name: dependencies(plan) for plan in plans_of("")}

    def refitted_by(file):
        return [name for name, (files, _) in needs.items() if any(f.match(file) for f in files)]

    assert refitted_by("catboost.py") == ["catboost"]
    assert refitted_by("tree_builder.py") == ["random_forest", "extra_trees", "gradient_boosting"]
    assert refitted_by("predictors.py") == list(needs)
    assert refitted_by("metrics/registry.py") == refitted_by("learners/registry.py") == []
    assert [name for name in needs if "lightgbm" in needs[name][1]] == ["lightgbm"]
    for files, libraries in needs.values():
        assert all(file.is_file() for file in files)
        assert all(map(version, libraries))


def test_a_users_own_module_is_a_dependency(tmp_path, monkeypatch):
    source = tmp_path / "my_classifiers.py"
    source.write_text("from sklearn.naive_bayes import GaussianNB\nclass Mine(GaussianNB): pass")
    monkeypatch.syspath_prepend(tmp_path)
    plan = plan_of("own", 'estimator = "my_classifiers.Mine"')
    check_plan(plan)
    assert source in dependencies(plan)[0]
