"""The audit's asset checks, and the kinds of finding that fail each. Imports nothing heavy."""

from typing import NamedTuple


class Check(NamedTuple):
    passed: bool
    blocking: bool
    message: str


_CHECKS = {
    "no_copies": ("No row is a copy of another.", ("exact_copies",)),
    "one_row_per_patient": (
        "No patient has several rows, unless under the study's id, and few rows lack that id.",
        ("repeated_patients", "conflicting_outcomes", "missing_id"),
    ),
    "no_oversampling": ("No class was enlarged with made-up or repeated rows.", ("oversampling",)),
    "files_agree": (
        "Merged files, and sites, use the same units and codes.",
        ("different_units", "different_codes"),
    ),
    "label_is_right": (
        "Patients known from the bundled files have their right label, in one coding.",
        ("inverted_label", "label_disagreement", "mixed_codings"),
    ),
    "outcome_is_hidden": (
        "No predictor gives the outcome away, or is follow-up time or length of stay.",
        ("outcome_leak", "follow_up"),
    ),
    "follow_up_is_sound": (
        "Any follow-up has its times, reaches the horizon, and is not censored by the predictors.",
        ("missing_time", "zero_time", "short_follow_up", "censored_values", "explained_censoring"),
    ),
    "values_are_plausible": (
        "No value is a code for missing, or impossible.",
        ("coded_gaps", "impossible_values", "stray_words", "zero_values", "doubtful_outcome"),
    ),
    "gaps_are_harmless": (
        "Missing values reveal neither the site nor the outcome, and no file lacks a column.",
        ("informative_gaps", "unmatched_columns", "missing_site"),
    ),
    "columns_are_usable": (
        "No undeclared column is an identifier, a row number, a date, free text or constant.",
        ("identifier", "row_number", "date", "free_text", "constant"),
    ),
    "external_is_new": (
        "External files hold no training patient, and use the training units and codes.",
        ("external_overlap", "external_codes"),
    ),
}
CHECKS = {name: description for name, (description, _) in _CHECKS.items()}
KINDS = {name: kinds for name, (_, kinds) in _CHECKS.items()}
