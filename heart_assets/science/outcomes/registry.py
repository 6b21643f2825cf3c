"""The kinds of outcome, and which of them a study has."""

import numpy as np

from heart_assets.science.outcomes.base import Outcome
from heart_assets.science.outcomes.terms import TimedTerms
from heart_assets.science.statistics.follow_up import CENSORED, COMPETING, EVENT, FollowUp
from heart_assets.study import Study

_SMALLEST_STRATUM = 10


class Binary(Outcome):
    """An event that each row is known to have had, or not."""

    kind = "binary"
    censors = False
    ratio, auc_test = "odds_ratio", "delong"
    weight = None

    @property
    def strata(self) -> np.ndarray:
        return self.event

    observed = signal = strata

    @property
    def known(self) -> np.ndarray:
        return np.ones(len(self.event), dtype=bool)


class TimeToEvent(TimedTerms, Outcome):
    """An event by the first horizon, which is unknown for a row that is censored before it."""

    kind = "time_to_event"
    censors = True
    ratio, auc_test = "hazard_ratio", "ipcw"
    follow_up: FollowUp

    @property
    def strata(self) -> np.ndarray:
        ending = self.follow_up.ending
        strata = np.where(ending == EVENT, 3, 0)
        for stratum, status in enumerate((CENSORED, COMPETING), 1):
            if (rows := ending == status).sum() >= _SMALLEST_STRATUM:
                strata[rows] = stratum
        return strata

    @property
    def weight(self) -> np.ndarray:
        return self.follow_up.weight

    @property
    def known(self) -> np.ndarray:
        return self.follow_up.ending != CENSORED

    @property
    def observed(self) -> np.ndarray:
        return self.follow_up.pseudo_values * (1 if self.follow_up.reaches_horizon else np.nan)

    @property
    def signal(self) -> np.ndarray:
        return self.follow_up.at(max(self.follow_up.horizons)).residual


class CompetingRisks(TimeToEvent):
    """The same, where another event can come first and rule it out."""

    kind = "competing_risks"


UNTIMED, ONE_CAUSE, TWO_CAUSES = (Binary.kind,), (TimeToEvent.kind,), (CompetingRisks.kind,)
TIMED = (*ONE_CAUSE, *TWO_CAUSES)
EVERY_KIND = (*UNTIMED, *TIMED)


def outcome_of(study: Study) -> type[Outcome]:
    return _kind(study.data.time is not None, bool(study.data.competing))


def outcomes(event: np.ndarray, follow_up: FollowUp | None) -> Outcome:
    return _kind(follow_up is not None, bool(follow_up and follow_up.competes))(event, follow_up)


def _kind(timed: bool, competes: bool) -> type[Outcome]:
    return CompetingRisks if competes else TimeToEvent if timed else Binary
