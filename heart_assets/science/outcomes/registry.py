"""The kinds of outcome, and which of them a study has."""

import numpy as np

from heart_assets.science.outcomes.base import Outcome
from heart_assets.study import Study


class Binary(Outcome):
    """An event that each row is known to have had, or not."""

    kind = "binary"
    weight = None

    @property
    def strata(self) -> np.ndarray:
        return self.event


def outcome_of(study: Study) -> type[Outcome]:
    return Binary
