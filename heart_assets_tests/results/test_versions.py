"""An asset whose version a setting leaves alone must really not depend on that setting."""

from functools import cache
from pathlib import Path

import pandas as pd
import pytest

from heart_assets.home import Home
from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.workflow.graph import inspect_study
from heart_assets.workflow.outputs import FIGURES, RESULTS, render_figure
from heart_assets_tests.results.studies import SCHEMES, full_tables

CHANGES = {"threshold": 0.23, "margin": 0.2, "bands": {"marker": [0.5]}}
unchanged_tables = cache(full_tables)


def with_the_same_version(scheme, setting):
    before, after = unchanged_tables(scheme), full_tables(scheme)
    study = before.evidence.study
    evaluation = study.evaluation.model_copy(update={setting: CHANGES[setting]})
    after.evidence = Evidence(
        study.model_copy(update={"evaluation": evaluation}), before.evidence.cohort, after
    )
    old, new = (
        inspect_study(Home(Path("nowhere")), each.evidence.study).graph for each in (before, after)
    )
    return before, after, {name for name in old if old.version(name) == new.version(name)}


@pytest.mark.parametrize("setting", CHANGES)
@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_table_with_the_same_version_has_the_same_rows(scheme, setting):
    before, after, same = with_the_same_version(scheme, setting)
    names = same & {result.table.name for result in RESULTS}
    assert len(names) > 10
    for name in names:
        pd.testing.assert_frame_equal(after[name], before[name], obj=name)


def test_a_figure_with_the_same_version_looks_the_same():
    before, after, same = with_the_same_version("leave_one_site_out", "threshold")
    figures = [spec for spec in FIGURES if f"figure_{spec.name}" in same]
    assert len(figures) > 5
    for spec in figures:
        old, new = (render_figure(spec.name, each.evidence.study, each) for each in (before, after))
        assert old == new, spec.name
