"""What a warehouse table is, and the tables that a run records before any statistics.

Every table here also gets a leading `study` column when it is published.
"""

from dataclasses import dataclass
from typing import NamedTuple


class Column(NamedTuple):
    type: str  # DuckDB's
    comment: str


@dataclass(frozen=True)
class Table:
    name: str
    description: str  # says what one row is
    columns: dict[str, Column]


def text(comment: str) -> Column:
    return Column("VARCHAR", comment)


def integer(comment: str) -> Column:
    return Column("INTEGER", comment)


def number(comment: str) -> Column:
    return Column("DOUBLE", comment)


def flag(comment: str) -> Column:
    return Column("BOOLEAN", comment)


STUDY = {"study": text("The study's name.")}
MODEL = {"model": text("The model's name, or a comparator's column.")}
FOLD = {"repeat": integer("The repeat, from 0."), "fold": integer("The outer fold, from 0.")}
ROW = {"row_id": integer("The row's position in the study's cohort, from 0.")}
OUTCOME = {"outcome": integer("1 for the event, else 0; NULL if censored by the first horizon.")}
RISK = OUTCOME | {"risk": number("The predicted risk, by the first horizon if there is one.")}
HORIZON = {"horizon": number("The time by which the risk is given.")}
CAUSE = {"cause": text("Of a Cox model: event or competing.")}
HAZARD_RATIO = {"hazard_ratio": number("Of a Cox model, in place of odds_ratio.")}
RUN = {
    "run_id": text("The id of the Dagster run."),
    "finished_at": Column("TIMESTAMP", "When the run's results were complete, in UTC."),
}

COHORT_COLUMNS = Table(
    "cohort_columns",
    "One row for each column of the study's data, with what it was taken for.",
    {
        "name": text("The column's name."),
        "role": text("numeric or categorical for a predictor; otherwise why it is not one."),
        "detail": text("The levels or range, or the reason for the role."),
    },
)
COHORT_FLOW = Table(
    "cohort_flow",
    "One row for each step from the rows that were read to the patients analysed.",
    {
        "position": integer("The step's place in the flow, from 0."),
        "step": text("What was done."),
        "removed": integer("Rows that the step removed."),
        "remaining": integer("Rows, or at the last step patients, after the step."),
    },
)
FINDINGS = Table(
    "findings",
    "One row for each thing that the data audit found.",
    {
        "kind": text("What was found, such as exact_copies."),
        "severity": text("info, warning or error."),
        "message": text("The finding in words."),
        "column_name": text("The column concerned, if it is one."),
        "rows": integer("How many rows it concerns."),
        "examples": text("Where to see it: files and lines."),
        "action": text("What was done about it."),
    },
)
FOLDS = Table("folds", "One row for each held-out row of each outer fold.", FOLD | ROW)
MODELS = Table(
    "models",
    "One row for each model and comparator that the study names.",
    MODEL
    | {
        "label": text("The name shown in the report."),
        "learner": text("The learner or estimator; `comparator` for an existing score."),
        "complexity": integer("The rank by simplicity: lower is simpler."),
        "tuning": text("sized, grid, random, fixed or default; NULL for a comparator."),
        "candidates": integer(
            "How many settings the search may compare. `tuning` has those tried."
        ),
        "grid": text("The settings searched, as JSON."),
        "complete": flag("Whether all its folds are fitted. Results cover only these models."),
        "note": text("What a reader should know, such as a kernel approximation."),
    },
)
PREDICTIONS = Table(
    "predictions",
    "One row for each held-out risk of each model in each outer fold.",
    MODEL | FOLD | ROW | RISK,
)
HORIZON_PREDICTIONS = Table(
    "horizon_predictions",
    "One row for each held-out risk of each model by each horizon after the first.",
    MODEL | FOLD | ROW | HORIZON | {"risk": number("The predicted risk.")},
)
TUNING = Table(
    "tuning",
    "One row for each candidate setting that was tried, of each model in each outer fold.",
    MODEL
    | FOLD
    | {
        "params": text("The candidate's settings, as JSON."),
        "inner_score": number(
            "Its mean `select_by` metric over the inner folds scored; NULL with no search."
        ),
        "selected": flag("Whether it was refitted on the outer training set."),
    },
)
FOLD_IMPORTANCE = Table(
    "fold_importance",
    "One row for each predictor of each model in each outer fold.",
    MODEL
    | FOLD
    | {
        "predictor": text("The original column."),
        "importance": number("The mean fall in held-out ROC-AUC when the column is shuffled."),
    },
)
LEARNING_CURVES = Table(
    "learning_curves",
    "One row for each epoch of each network.",
    MODEL
    | FOLD
    | {
        "initialisation": integer("Which of the averaged networks, from 0."),
        "epoch": integer("The epoch, from 0."),
        "loss": number("The training loss."),
        "validation_loss": number("The loss on the early-stopping rows."),
    },
)
SENSITIVITY_PREDICTIONS = Table(
    "sensitivity_predictions",
    "One row for each held-out risk after refitting a fold's chosen settings with one change.",
    {"analysis": text("The change: weighted, unweighted, with_copies or without_copies.")}
    | MODEL
    | FOLD
    | ROW
    | RISK,
)
EXTERNAL_PREDICTIONS = Table(
    "external_predictions",
    "One row for each risk that a final model or comparator gives a row of an external file.",
    {"file": text("The external file.")}
    | MODEL
    | {
        "row_id": integer("The row's position among the file's scored rows, from 0."),
        "patient": integer("The same number marks the same patient within the file."),
    }
    | RISK,
)
FINAL_MODELS = Table(
    "final_models",
    "One row for each model tuned and fitted on the whole cohort.",
    MODEL
    | {
        "params": text("The chosen settings, as JSON."),
        "file": text("The saved model, relative to HEART_HOME."),
    },
)
EQUATIONS = Table(
    "equations",
    "One row for each term of a final additive model, in the predictors' own units.",
    MODEL
    | {
        "predictor": text("The column; NULL for the intercept."),
        "level": text("The level that the term stands for; NULL for a number."),
        "coefficient": number("What the term is multiplied by, in the log odds or hazard."),
        "odds_ratio": number("exp(coefficient); NULL for the intercept and within a spline."),
        "imputed": text("The value that stands in when the predictor is missing, or `chained`."),
        "term": text(
            "For a value x: intercept (1), linear (x), cubic (max(x - knot, 0)^3), logit "
            "(ln(x / (1 - x))), cloglog (ln(-ln(1 - x))), level (1 if x is the level) or missing "
            "(1 if x was missing). "
            "A baseline's coefficient is the cumulative hazard by its time, where the sum is 0."
        ),
        "knot": number("Of a cubic term."),
    }
    | CAUSE
    | {"time": number("Of a baseline term.")}
    | HAZARD_RATIO,
)
PROPORTIONAL_HAZARDS = Table(
    "proportional_hazards",
    "One row for each predictor of each final Cox model, with a test that its effect changes.",
    MODEL
    | CAUSE
    | {
        "predictor": text("The column; NULL for all together."),
        "statistic": number("Grambsch and Therneau's χ², against the rank of the event time."),
        "df": integer("Its degrees of freedom."),
        "p_value": number("Unadjusted. A small one speaks against proportional hazards."),
    },
)
_EFFECT = MODEL | {
    "predictor": text("The column."),
    "level": text("The level; NULL for a number."),
    "value": number("The number; NULL for a level."),
    "reference": text("The number or level that it is set against."),
    "odds_ratio": number("With the other predictors held fixed."),
    "ci_low": number("The lower end of an approximate 95% interval, given the chosen penalty."),
    "ci_high": number("Its upper end. NULL for logistic_regression, and if dropped or fixed."),
    **HAZARD_RATIO,
}
EFFECTS = Table(
    "effects", "One row for each point of each number's curve in a final additive model.", _EFFECT
)
ODDS_RATIOS = Table(
    "odds_ratios",
    "One row for each number (between its quartiles) and level in a final additive model.",
    _EFFECT,
)
FOLD_KEPT = Table(
    "fold_kept",
    "One row for each predictor in each outer fold, of each model that can drop predictors.",
    MODEL
    | FOLD
    | {"predictor": text("The original column."), "kept": flag("Whether it has any effect.")},
)
MISSING_DATA_PREDICTIONS = Table(
    "missing_data_predictions",
    "One row for each held-out risk of the recommended model, refitted with another missing_data.",
    {"analysis": text("simple, chained or indicator.")} | MODEL | FOLD | ROW | RISK,
)
BOOTSTRAP_PREDICTIONS = Table(
    "bootstrap_predictions",
    "One row for each risk of the recommended model, refitted on each bootstrap sample.",
    MODEL
    | {
        "sample": integer("The bootstrap sample, from 1; 0 is the cohort itself."),
        "tuned": flag("Whether the settings were searched for again in each sample."),
        "row_id": integer("The row's position in the cohort. Of a large one, 1,000 are drawn."),
        "risk": number("The predicted risk; NULL if the sample could not be fitted."),
    },
)
LEAK_STEPS = Table(
    "leak_steps",
    "One row for each random split at each step of repairing paper 2's data.",
    {
        "position": integer("The step's place, from 0."),
        "step": text("The state of the data."),
        "rows": integer("Rows in the data at this step."),
        "split": integer("The split's seed."),
        "accuracy": number("The held-out accuracy of default extra trees."),
    },
)
PROVENANCE = Table(
    "provenance",
    "One row for each data file and library behind the results.",
    {
        "kind": text("data or library."),
        "name": text("The file's or library's name."),
        "value": text("The file's SHA-256, or the library's version."),
    },
)
RUN_HISTORY = Table(
    "run_history",
    "One row for each headline metric of each model in each published run.",
    RUN
    | {
        "data_checksums": text("The SHA-256 of each data file, as JSON."),
        "changes": text("What differed from the run before, in words."),
        "cohort_rows": integer("Rows in the cohort."),
    }
    | MODEL
    | {"metric": text("The metric's name."), "mean": number("Its mean over the outer folds.")},
)

RECORDED = (
    COHORT_COLUMNS,
    COHORT_FLOW,
    FINDINGS,
    FOLDS,
    MODELS,
    PREDICTIONS,
    HORIZON_PREDICTIONS,
    TUNING,
    FOLD_IMPORTANCE,
    LEARNING_CURVES,
    SENSITIVITY_PREDICTIONS,
    EXTERNAL_PREDICTIONS,
    FINAL_MODELS,
    EQUATIONS,
    EFFECTS,
    ODDS_RATIOS,
    PROPORTIONAL_HAZARDS,
    FOLD_KEPT,
    MISSING_DATA_PREDICTIONS,
    BOOTSTRAP_PREDICTIONS,
    LEAK_STEPS,
    PROVENANCE,
    RUN_HISTORY,
)

STUDIES = Table(
    "studies",
    "One row for each published study.",
    RUN
    | {
        "description": text("From the study file."),
        "as_published": flag("True for a replication that runs on known leaks or wrong labels."),
        "stale_reason": text("Why a later run failed, leaving these results; otherwise NULL."),
        "study_file": text("The text of the study file."),
    },
)
