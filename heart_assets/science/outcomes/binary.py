"""An event that each row is known to have had, or not."""

import numpy as np

from heart_assets.science.outcomes.base import Outcome


class Binary(Outcome):
    kind = "binary"
    weight = None

    @property
    def strata(self) -> np.ndarray:
        return self.event
