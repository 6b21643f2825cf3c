"""What the rest of the science may ask of an outcome, whatever its kind."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np


@dataclass(frozen=True)
class Outcome(ABC):
    """The outcomes of some rows."""

    kind: ClassVar[str]  # as learners and metrics name it when they declare what they serve
    event: np.ndarray  # 1 where the row has the event, else 0

    @property
    @abstractmethod
    def strata(self) -> np.ndarray:
        """Codes from 0 that every split keeps in proportion."""

    @property
    @abstractmethod
    def weight(self) -> np.ndarray | None:
        """What each row counts for in a metric; None when each counts once."""
