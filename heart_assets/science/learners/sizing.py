"""How a learner's cost, and for the SVM its method, follow the size of the cohort."""

from dataclasses import dataclass
from math import log10
from typing import Any

Settings = dict[str, Any]
EXACT_KERNEL_ROWS = 5_000


@dataclass(frozen=True)
class Sizing:
    """Prior CPU seconds of one typical fit."""

    any_fit: float
    per_million: float  # cells of its matrix

    def effort(self, settings: Settings, rows: int) -> float:
        """What a cell costs, as a multiple of the typical."""
        return 1

    def refit(self, settings: Settings, seconds: float) -> float:
        """The seconds of a whole refit, from those of one fit in a search."""
        return seconds

    def settings_for(self, rows: int) -> Settings:
        """What the learner fixes in a cohort of this size, unless the study does."""
        return {}

    def note(self, settings: Settings) -> str | None:
        """What the Methods must say of those settings."""
        return None


class TreeSizing(Sizing):
    def effort(self, settings: Settings, rows: int) -> float:
        sorting = max(1, log10(rows) / 3)
        return sorting * (4 if settings.get("max_features", "sqrt") is None else 1)

    def refit(self, settings: Settings, seconds: float) -> float:
        return seconds + 0.0006 * settings.get("n_estimators", 100)  # the ensemble's overhead


class KernelSizing(Sizing):
    def effort(self, settings: Settings, rows: int) -> float:
        return 0.5 if settings.get("landmarks") else rows / 3_000

    def refit(self, settings: Settings, seconds: float) -> float:
        return 5 * seconds  # with its calibration

    def settings_for(self, rows: int) -> Settings:
        return {"landmarks": 200} if rows > EXACT_KERNEL_ROWS else {}

    def note(self, settings: Settings) -> str | None:
        if not settings.get("landmarks"):
            return None
        return (
            f"Fitted with a kernel approximation (Nystroem, {settings['landmarks']} landmarks, "
            "then a linear machine with squared hinge loss), which replaces the exact kernel "
            f"above {EXACT_KERNEL_ROWS:,} rows."
        )
