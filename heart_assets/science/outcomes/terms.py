"""The terms in which each kind of outcome is spoken of.

No fit depends on this file, so a change of wording keeps every stored fold.
"""

from heart_assets.science.outcomes.horizons import horizon_words
from heart_assets.study import Data


class Terms:
    auc_words = "DeLong’s"  # whose variance ROC-AUC has, as in "DeLong’s interval"
    others = "Without the event"  # the rows whose `event` is 0

    @classmethod
    def by_when(cls, data: Data) -> str:
        """What follows "risk" or "the event", such as " by five years"."""
        return ""


class TimedTerms(Terms):
    auc_words = "a censoring-weighted"
    others = "No event seen"

    @classmethod
    def by_when(cls, data: Data) -> str:
        return f" by {horizon_words(data, data.horizon[0])}"
