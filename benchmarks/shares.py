"""Where each learner's fits of `cleveland` spend their time, sampled by py-spy in a worker.

python -m benchmarks.shares [MODEL ...]
"""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from heart_assets.science.learners.registry import learners_for

# py-spy's native sampling hangs on a process that has loaded JAX.
CLASSICAL = [name for name in learners_for("binary") if not name.startswith("dl")]
PY_SPY = Path(sys.executable).with_name("py-spy")
FIT = """
from benchmarks.fits import compare
from heart_assets.home import BUNDLED_STUDIES
from heart_assets.study import load_study
compare(load_study(BUNDLED_STUDIES / "cleveland.toml"), models=[{!r}], jobs=1, our_folds=8)
"""
PACKAGE = re.compile(r"site-packages/([a-z]+)/|(heart_assets)/")


def stacks(model):
    with tempfile.NamedTemporaryFile("r") as profile:
        options = ["--native", "--subprocesses", "--full-filenames", "--rate=40", "--format=raw"]
        program = [sys.executable, "-c", FIT.format(model)]
        subprocess.run(
            [PY_SPY, "record", *options, "--output", profile.name, "--", *program],
            capture_output=True,
        )
        return [line.rsplit(" ", 1) for line in Path(profile.name).read_text().splitlines()]


def describe(model):
    """A sample goes to the innermost package on its stack. Imports are left out."""
    packages, compiled = Counter(), 0
    for stack, count in stacks(model):
        if "with_code" in stack and "importlib" not in stack:
            packages["".join(PACKAGE.findall(stack)[-1])] += int(count)
            compiled += int(count) * (".py:" not in stack.rsplit(";", 1)[-1])
    total = packages.total()
    shares = ", ".join(f"{name} {count / total:.0%}" for name, count in packages.most_common(3))
    return f"| `{model}` | {compiled / total:.0%} | {shares} |"


if __name__ == "__main__":
    print("| Learner | In compiled code | By package |\n|---|---|---|")
    for name in sys.argv[1:] or CLASSICAL:
        print(describe(name), flush=True)
