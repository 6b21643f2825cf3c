"""A home through long sequences of what happens to it, against a plain model of its studies."""

import os
import shutil
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path
from unittest import mock

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from heart_assets.home import Home
from heart_assets.warehouse.database import connect
from heart_assets.workflow.forgetting import forget_study
from heart_assets.workflow.housekeeping import delete, mend, mend_if_idle, unneeded
from heart_assets.workflow.lock import exclusive
from heart_assets_tests.platform.killed_publications import kill_publications
from heart_assets_tests.platform.publications import (
    files_holding,
    patient_id,
    publish_study,
    published_runs,
)
from heart_assets_tests.platform.support import query

studies = st.sampled_from(["a", "b", "c", "d"])
# HOME_SEQUENCES=200 gives the long form.
SEQUENCES = int(os.environ.get("HOME_SEQUENCES", "4"))


class Interrupted(BaseException):
    pass


class HomeOverTime(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp()).resolve()
        self.numbers, self.runs, self.notes = count(), {}, []
        self.root = self.folder / "home"

    def teardown(self):
        shutil.rmtree(self.folder)

    @initialize()
    def first_publication(self):
        self.publish("a")

    @rule(study=studies)
    def publish(self, study):
        publish_study(self.root, study, run := next(self.numbers))
        self.runs.setdefault(study, []).append(run)

    @rule(first=studies, second=studies)
    def publish_two(self, first, second):
        self.publish(first)
        self.publish(second)

    @rule(study=studies, renames=st.integers(0, 3))
    def interrupt_a_publication(self, study, renames):
        """Each step of a publication that others can see is a rename."""
        rename, calls, run = os.replace, count(), next(self.numbers)

        def fail_in_turn(*paths):
            if next(calls) == renames:
                raise Interrupted
            rename(*paths)

        with suppress(Interrupted), mock.patch("os.replace", fail_in_turn):
            publish_study(self.root, study, run)
        if run in published_runs(self.root).get(study, []):
            self.runs.setdefault(study, []).append(run)

    @rule()
    def clean(self):
        with exclusive(home := Home(self.root), print):
            mend(home, print, verify=True)
            delete(unneeded(home, spare_previous=False))

    @rule(study=studies)
    def forget(self, study):
        with exclusive(home := Home(self.root), print):
            forget_study(home, study, print)
        self.runs.pop(study, None)
        assert files_holding(self.root, patient_id(study)) == []

    @rule(link=st.sampled_from(["kept", "followed", "lost", "as text"]), times=st.booleans())
    def copy(self, link, times):
        target = self.folder / f"copy{next(self.numbers)}"
        copy = shutil.copy2 if times else shutil.copy
        shutil.copytree(self.root, target, symlinks=link != "followed", copy_function=copy)
        shutil.rmtree(self.root)
        self.root, file = target, Home(target).warehouse
        if link in ("lost", "as text") and file.is_symlink():
            name = str(file.readlink())
            file.unlink()
            if link == "as text":
                file.write_text(name)
        if link != "followed":
            mend_if_idle(Home(target), print)

    @rule()
    def write_a_table(self):
        self.notes.append(name := f"note{next(self.numbers)}")
        mend_if_idle(Home(self.root), print)
        with connect(Home(self.root).warehouse) as session:
            session.execute(f"create table {name} as select '{name}'")

    @invariant()
    def holds_every_study_and_table(self):
        assert published_runs(self.root) == self.runs
        if self.notes:
            assert query(self.root, f"from {', '.join(self.notes)}") == [tuple(self.notes)]


TestHomeOverTime = HomeOverTime.TestCase
TestHomeOverTime.settings = settings(
    max_examples=SEQUENCES,
    stateful_step_count=30,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)


def test_a_killed_publication_loses_nothing(heart_home):
    assert kill_publications(heart_home, 10).total() >= 10
