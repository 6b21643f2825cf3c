"""Columns that are known only with the outcome: follow-up time, a stay, a later visit's values."""

import re
import shlex

import numpy as np
from scipy.special import kolmogorov

from heart_assets.audit.findings import KEPT, Finding, column_error, example_rows
from heart_assets.audit.leaks import roc_auc
from heart_assets.reading.cells import holds_numbers, plain_words
from heart_assets.reading.source import SourceTable

# Names are matched whole and without their spaces, so that a walking time is not among them.
_UNIT = (
    "(days?|weeks?|wks?|months?|mos?|mths?|years?|yrs?|hours?|hrs?|nights?|tagen?|monaten?|jahren?"
    "|dias|meses|anos|jours|mois|giorni|mesi|dagen|maanden|дни|днеи|мес|天数?|日数|月)"
)
_SPAN = (
    f"(time|duration|length|period|s?zeit|s?dauer|tiempo|tempo|temps|duree|durata|duracion|duur"
    f"|suresi|срок|время|длительность|时间|時間|期間|{_UNIT})"
)
_OF = "(of|in|to|under|de|di|du)"
_END = (
    "(death|dth|dead|died|event|outcome|endpoint|censor(ing|ed)?|relapse|recurrence|progression"
    "|failure|mace|readmission|rehospitali[sz]ation|lastcontact|lastfollowup|lastvisit|lastseen"
    "|mi|stroke|strk|cvd|chd|hfhosp(itali[sz]ation)?|tod|muerte|obito|deces)"
)
_WARD = (
    "(hosp(ital)?|inhospital|icu|ccu|itu|ward|inpatient|bed|hospitali[sz](ed|ation)|postop"
    "|intensive(care)?(unit)?)"
)
_FOLLOW_UP = (
    rf"({_SPAN}{_OF}?)?(last)?(follow(ed)?up|fup?|(overall)?surv(ival|ived|t)?|os|pfs|dfs|dss|rfs"
    rf"|efs|tte|t2e|(nach)?beobachtung|ue?berleben|seguimi?ento|suivi|survie(globale)?|sobrevida"
    rf"|supervivencia|sopravvivenza|takip|наблюдения|随访|生存|観察){_SPAN}?"
    rf"|{_SPAN}((from\w+)?to|2|until|till|biszum|hasta(la)?)?(first|cv|cardiac|allcause)?{_END}"
    rf"|(t|tt){_END}|({_END}|obs(ervation)?|person|d){_SPAN}|[rs]time|lenfol"
    rf"|{_SPAN}(alive(andoutofhospital)?|atrisk|observed|followed|(of|under)observation|(in|on)study)"
)
_STAY = (
    rf"{_WARD}?({_SPAN}(of)?)?{_WARD}?(stay|los){_WARD}?{_SPAN}?|[sh]los|lohs|{_WARD}{_SPAN}"
    rf"|{_SPAN}(in|of|at)?{_WARD}|{_SPAN}(from\w+)?(to|until)discharge"
    r"|(days|length|duration)(admitted|ofadmission)"
    rf"|({_SPAN}{_OF}?)?(estancia(hospitalaria)?|sejour|degenza)|коикодн[ие]и?"
    rf"|(verweil|liege|aufenthalt|lig|opname|yatis|住院|在院){_SPAN}"
    rf"|{_SPAN}{_OF}?(internacao|internamento|hospitalizacion|ricovero|госпитализации)"
)
_BARE = rf"t|ptime|n?{_SPAN}|t?(stop|end|exit){_SPAN}?|py(ea)?rs|permth(int|exm)"
_LAST_AGE = "age(at|of|on)?(death|exit|censor(ing)?|(last|endof)(fu|followup|contact|visit|seen))"
_KINDS = {
    "follow-up time": _FOLLOW_UP,
    "length of stay": _STAY,
    "the age when follow-up ended": _LAST_AGE,
    "": _BARE,
}
# In a longer name, a span beside one of these words is as good as a bare `time`.
_ENDING = r"\b(death|died|censor\w*|event|exit|follow ?up|fu|surv\w*|outcome|endpoint)\b"
_EARLIER = (
    r"\b(prior|previous|prev|since|before|pre|past|history|family|father|mother"
    r"|predicted|estimated|expected|score|risk|prob\w*)\b"
)
_LATER = (
    r"\b(\d{1,2} ?(m|mo|mth|months?|y|yr|years?|w|wk|weeks?|d|days?)|(m|month|week|year|day) ?\d+"
    r"|follow ?up|fu|discharge)\b"
)
MIN_LATER_GAPS = 0.75


def follow_up_findings(
    source: SourceTable,
    names: list[str],
    outcome_name: str,
    event: np.ndarray,
    keep: list[str],
    timed: bool,
) -> list[Finding]:
    """`timed` says that the study has a time column of its own."""
    findings = []
    for name in names:
        kind, column = _named_kind(name, outcome_name), source.frame[name]
        if kind is None or not holds_numbers(column) or column.nunique() < 3:
            continue
        recorded = column.notna().to_numpy()
        times, ended = column.to_numpy()[recorded], event[recorded]
        auc, p_value = roc_auc(times, ended)
        if kind:
            # Patients who die may leave both sooner and later than the rest.
            related = min(p_value, _shape_p_value(times, ended)) < 0.01
        else:
            related = p_value < 0.001 and auc >= 0.6 and times[ended].mean() < times[~ended].mean()
        if not related:
            continue
        kind = kind or "follow-up time"
        fact = (
            f"{name!r} looks like {kind}, by its name and since it differs with the outcome "
            f"(ROC-AUC {auc:.2f})."
        )
        where = (name, len(times), example_rows(source, np.flatnonzero(recorded & event)))
        if name in keep:
            findings.append(Finding("follow_up", "info", fact, KEPT, *where))
        else:
            message = f"{fact} It is not known at the start, so it leaks."
            if kind == "length of stay":
                message += (
                    " It is a predictor only if the stay has ended when the risk is asked for."
                )
            elif kind == "follow-up time" and not timed:
                options = shlex.join(["--outcome", outcome_name, "--time", name])
                message += (
                    " Data in which follow-up differs need a time-to-event study of the risk by a "
                    f"time N (heart init FILE {options} --horizon N)."
                )
            findings.append(column_error("follow_up", message, *where))
    return findings


def later_findings(
    source: SourceTable, names: list[str], event: np.ndarray, keep: list[str]
) -> list[Finding]:
    """Measurements of a later visit, which those who had the event did not live to have."""
    findings = []
    for name in names:
        words, gaps = plain_words(name), source.frame[name].isna().to_numpy()
        if not gaps.any() or not re.search(_LATER, words) or re.search(_EARLIER, words):
            continue
        auc, p_value = roc_auc(gaps, event)
        if auc < MIN_LATER_GAPS or p_value >= 1e-4:
            continue
        fact = (
            f"{name!r} looks recorded after the start, by its name and since whether it is "
            f"missing predicts the outcome (ROC-AUC {auc:.2f})."
        )
        where = (name, int(gaps.sum()), example_rows(source, np.flatnonzero(gaps)))
        if name in keep:
            findings.append(Finding("outcome_leak", "info", fact, KEPT, *where))
        else:
            findings.append(column_error("outcome_leak", f"{fact} If so, it leaks.", *where))
    return findings


def _named_kind(name: str, outcome_name: str) -> str | None:
    """Empty for a name such as `time`, which does not say of what."""
    compact, outcome = (plain_words(each).replace(" ", "") for each in (name, outcome_name))
    if outcome and re.fullmatch(rf"{_SPAN}(to|until)?{outcome}|{outcome}{_SPAN}", compact):
        return "follow-up time"
    for kind, pattern in _KINDS.items():
        total = "(total|n|num|no|number(of)?|log)?" * bool(kind)
        unit = f"{_UNIT}|[dhjmy]" if kind else f"{_UNIT}|(?<=time)[dmy]"
        if re.fullmatch(rf"{total}({pattern})((in|en)?({unit}))?", compact):
            # The year or month of a stay says when it was.
            dated = pattern == _STAY and re.search("year|yr|month(?!s)", compact)
            return None if dated else kind
    words = plain_words(name)
    spans = any(re.fullmatch(_SPAN, word) for word in words.split())
    return "" if spans and re.search(_ENDING, words) and not re.search(_EARLIER, words) else None


def _shape_p_value(times: np.ndarray, event: np.ndarray) -> float:
    """Of the Kolmogorov–Smirnov test between the classes, by its large-sample form."""
    first, second = np.sort(times[event]), np.sort(times[~event])
    if min(len(first), len(second)) < 5:
        return 1.0
    shares = [np.searchsorted(part, times, "right") / len(part) for part in (first, second)]
    size = len(first) * len(second) / len(times)
    return float(kolmogorov(np.sqrt(size) * np.abs(shares[0] - shares[1]).max()))
