"""The settings that a search tries."""

from itertools import product
from math import prod

from heart_assets.science.learners.registry import Settings
from heart_assets.science.learners.searches import Grids

MAX_CANDIDATES = 100_000


def narrowed(grid: Grids, fixed: set[str]) -> Grids:
    """A built-in grid without the settings that the study fixes."""
    parts = [{key: part[key] for key in part if key not in fixed} for part in grid]
    return [part for index, part in enumerate(parts) if part not in parts[:index]]


def list_candidates(grid: Grids, draws: int | None, seed: int) -> list[Settings]:
    """The whole grid, or so many random draws from it."""
    size = sum(prod(map(len, part.values())) for part in grid)
    if min(size, draws or size) > MAX_CANDIDATES:
        raise ValueError(
            f"{size:,} candidates are over the limit of {MAX_CANDIDATES:,}. "
            'Shrink the grid, or draw fewer with tuning = "random".'
        )
    if draws:
        from sklearn.model_selection import ParameterSampler

        return list(ParameterSampler(grid, min(draws, size), random_state=seed))
    # ParameterGrid's order, without the second that scikit-learn takes to import.
    return [
        dict(zip(sorted(part), values, strict=True))
        for part in grid or [{}]
        for values in product(*(part[key] for key in sorted(part)))
    ]
