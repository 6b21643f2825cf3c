"""A release's `release.json`: a frozen model, what was known of it, and an id from both."""

import base64
import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from heart_assets.errors import FitError, InputError
from heart_assets.home import RELEASE_FILE
from heart_assets.science.fitting.model import FittedModel
from heart_assets.science.fitting.saving import describe_model, restore_model

FORMAT = 1


@dataclass(frozen=True)
class Release:
    content: dict[str, Any]  # plain data

    @classmethod
    def of(cls, model: FittedModel, about: dict[str, Any]) -> Self:
        description, estimators = describe_model(model, model.metadata)
        encoded = [base64.b64encode(each).decode() for each in estimators]
        content = {"format": FORMAT, "about": about, "model": description, "estimators": encoded}
        # A score's input can have a NaN, which strict readers of JSON refuse.
        content = json.loads(json.dumps(content), parse_constant=lambda _: None)
        return cls({"id": _content_id(content)} | content)

    @property
    def id(self) -> str:
        return self.content["id"]

    @property
    def about(self) -> dict[str, Any]:
        return self.content["about"]

    @cached_property
    def model(self) -> FittedModel:
        estimators = list(map(base64.b64decode, self.content["estimators"]))
        try:
            return restore_model(self.content["model"], estimators)
        except FitError as error:
            raise FitError(f"release {self.id}: {error}") from None


def read_release(folder: Path) -> Release:
    file = folder / RELEASE_FILE
    if not file.is_file():
        raise InputError(f"{folder} is not a release of heart export: it has no {RELEASE_FILE}.")
    try:
        content = json.loads(file.read_bytes())
        version, stated = content["format"], content["id"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file} is damaged ({error}). Restore it from a copy.") from None
    if version != FORMAT:
        raise InputError(f"{file} has format {version}, and this version reads format {FORMAT}.")
    if stated != _content_id(content):
        raise InputError(
            f"{file} has changed since it was exported: its content no longer gives the id "
            f"{stated}. Restore it from a copy."
        )
    return Release(content)


def _content_id(content: dict[str, Any]) -> str:
    """The same however the file is indented. Its letter keeps it text in a spreadsheet."""
    text = json.dumps({key: content[key] for key in content if key != "id"}, sort_keys=True)
    return "r" + hashlib.sha256(text.encode()).hexdigest()[:12]
