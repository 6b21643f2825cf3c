"""A release's model card and calculator, each one page that needs nothing else."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from heart_assets.reading.cells import label
from heart_assets.reading.releases import Release
from heart_assets.reporting import wording
from heart_assets.reporting.release.closed_form import Field, Form
from heart_assets.science.fitting.individual import EDGE, NORMAL_REACH
from heart_assets.science.metrics.registry import METRICS


def model_card(release: Release, fields: list[Field], notes: Sequence[str]) -> str:
    performance = [
        (METRICS[name].label, wording.with_interval(value, low, high, METRICS[name].digits))
        for name, (value, low, high) in release.about["performance"].items()
    ]
    return _page("model_card.html", release, fields, performance=performance, notes=notes)


def calculator(release: Release, fields: list[Field], form: Form) -> str:
    data = {"form": form, "fields": list(map(asdict, fields)), "edge": EDGE, "reach": NORMAL_REACH}
    data["others"] = release.about["other_risks"]
    return _page("calculator.html", release, fields, data=data)


def _page(template: str, release: Release, fields: list[Field], **more: Any) -> str:
    environment = Environment(
        loader=PackageLoader("heart_assets.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["spelt"] = label
    environment.filters["short"] = lambda value: label(float(f"{value:.6g}")).replace("-", "−")
    return environment.get_template(f"release/{template}").render(
        id=release.id, about=release.about, fields=fields, disclaimer=wording.DISCLAIMER, **more
    )
