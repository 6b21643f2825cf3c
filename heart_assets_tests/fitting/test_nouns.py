"""A kind of outcome, scheme, recipe or learner is known by name only in its own folder."""

import ast
from pathlib import Path
from typing import get_args

import pytest

from heart_assets.home import PACKAGE
from heart_assets.science.learners.registry import LEARNERS
from heart_assets.science.metrics.registry import METRICS
from heart_assets.science.outcomes.base import Outcome
from heart_assets.science.recipes.registry import RECIPES
from heart_assets.science.schemes.registry import SCHEMES
from heart_assets.study import Models, Validation, load_study
from heart_assets_tests.results.studies import make_cohort, make_study

OUTCOMES = {kind.kind: kind for kind in Outcome.__subclasses__()}
KINDS = {"outcomes": OUTCOMES, "schemes": SCHEMES, "recipes": RECIPES, "learners": LEARNERS}


def questions(source, words):
    """The lines that compare with one of the words, or look one up."""
    for node in ast.walk(ast.parse(source)):
        asked = []
        if isinstance(node, ast.Compare | ast.MatchValue | ast.MatchClass):
            asked = [node]
        elif isinstance(node, ast.Dict):
            asked = filter(None, node.keys)
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "isinstance":
            asked = node.args[1:]
        parts = [part for each in asked for part in ast.walk(each)]
        if words & {getattr(part, "id", getattr(part, "value", None)) for part in parts}:
            yield node.lineno


def test_a_question_is_recognised():
    source = 'a == "svm"\nb in ("svm",)\n{"svm": 1}[c]\nisinstance(d, Holdout)\nprint("svm")'
    assert sorted(questions(source, {"svm", "Holdout"})) == [1, 2, 3, 4]


@pytest.mark.parametrize("folder", KINDS)
def test_no_other_module_asks_which_kind_it_has(folder):
    kinds = KINDS[folder]
    words = {*kinds, *(kind.__name__ for kind in kinds.values() if isinstance(kind, type))}
    # The study file declares the names, and the papers print figures for named models.
    exempt = (f"science/{folder}/", "study.py", *["replication/"] * (folder == "learners"))
    found = [
        f"{name}:{line}"
        for file in PACKAGE.rglob("*.py")
        if not (name := file.relative_to(PACKAGE).as_posix()).startswith(exempt)
        for line in questions(file.read_text(), words)
    ]
    assert found == []


def test_the_study_file_offers_what_the_registries_hold():
    def choices(section, key):
        return set(get_args(section.model_fields[key].annotation))

    assert choices(Validation, "scheme") == set(SCHEMES)
    assert choices(Models, "scaling") <= set(RECIPES)
    assert choices(Models, "select_by") == {name for name in METRICS if METRICS[name].scorer}


@pytest.mark.parametrize(
    "file", sorted(Path(PACKAGE, "studies").glob("*.toml")), ids=lambda f: f.stem
)
def test_a_new_learner_cannot_join_a_bundled_study(file):
    assert len(load_study(file).models.names) >= 12


@pytest.mark.parametrize("name", SCHEMES)
def test_a_scheme_knows_its_folds_names_and_labels(name):
    scheme = SCHEMES[name](make_study('site = "site"\ndate = "day"', "folds = 3\nrepeats = 2"))
    folds = scheme.folds(make_cohort(sites=2)[0])
    assert scheme.fold_names() == (None if scheme.separates else [fold.name for fold in folds])
    labels = [fold.label for fold in folds if fold.label]
    assert len(labels) == len(folds) * scheme.separates
    assert (labels == ["site 0", "site 1"]) == (scheme.part == "site")
