"""Kills publication with SIGKILL at seeded moments in a home of ten studies, and loses nothing.

python -m heart_assets_tests.platform.killed_publications [KILLS]
"""

import multiprocessing
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from heart_assets_tests.platform.publications import publish_study, published_runs

STUDIES = [f"study{number}" for number in range(10)]
# Forked from a process that has imported everything, so that the kills land in the publication.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["heart_assets_tests.platform.publications", "psutil", "pandas"])


def kill_publications(root, kills):
    """Counts how each ended: before its publication counted, after that, or unharmed."""
    for run, study in enumerate(STUDIES):
        publish_study(root, study, run)
    expected, endings, seconds = published_runs(root), Counter(), 0.2
    run = len(STUDIES)
    while endings["killed before it counted"] + endings["killed after it counted"] < kills:
        chance, run = random.Random(run), run + 1
        study = chance.choice(STUDIES)
        process = PROCESSES.Process(target=publish_study, args=(root, study, run))
        process.start()
        began = time.monotonic()
        process.join(chance.uniform(0, 1.1) * seconds)
        process.kill()
        process.join()
        found = published_runs(root)
        if counted := found[study][-1] == run:
            expected[study].append(run)
        assert found == expected
        assert process.exitcode == -9 or (process.exitcode == 0 and counted)
        # The moments follow the time that a publication takes on this machine just now.
        seconds = time.monotonic() - began if process.exitcode == 0 else 1.02 * seconds
        killed = f"killed {'after' if counted else 'before'} it counted"
        endings[killed if process.exitcode else "finished"] += 1
    publish_study(root, STUDIES[0], run + 1)
    expected[STUDIES[0]].append(run + 1)
    assert published_runs(root) == expected
    return endings


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(dict(kill_publications(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 1000)))
