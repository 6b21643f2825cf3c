"""Seconds until each page of `heart ui` shows its content, for a study run in HEART_HOME.

python -m benchmarks.pages STUDY
"""

import sys
import time
from statistics import median

from heart_assets.home import Home
from heart_assets_tests.browser import open_browser, web_ui

TURNS = 3


def pages(study):
    """Each page's path, and a text that appears once it has loaded."""
    model = f"/assets/{study}/model_logistic_regression"
    return {
        "Runs": ("/runs", "Success"),
        "The study's job": (
            f"/locations/heart_assets.definitions/jobs/run_{study}",
            "Materialize all",
        ),
        "The lineage of `metrics`": (f"/assets/{study}/metrics?view=lineage", "predictions"),
        "The cohort": (f"/assets/{study}/cohort", "Row count"),
        "A fold": (f"{model}?view=partitions&partition=r0f1", "roc_auc"),
        "A figure": (f"/assets/{study}/figure_roc_curves", "Show Markdown"),
    }


def load(browser, address, text):
    with browser.new_page() as page:  # with an empty cache
        start = time.perf_counter()
        page.goto(address)
        page.get_by_text(text).first.wait_for(timeout=120_000)
        return time.perf_counter() - start


def main(study):
    start = time.perf_counter()
    with web_ui(Home.from_environment().root) as (url, _), open_browser() as browser:
        print(f"| Starting `heart ui` | {time.perf_counter() - start:.1f} |")
        for name, (path, text) in pages(study).items():
            seconds = median(load(browser, url + path, text) for _ in range(TURNS))
            print(f"| {name} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
