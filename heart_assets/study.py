"""The study file: its keys, their defaults, and one clear message when it is wrong."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from heart_assets.errors import StudyError
from heart_assets.home import data_file

NAME_PATTERN = r"^[A-Za-z0-9_]{1,64}$"
MAX_LABEL = 200


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _as_label(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


def _with_none(value: Any) -> Any:
    """TOML has no null, so a setting spells it "None"."""
    if isinstance(value, dict):
        return {key: _with_none(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_none(item) for item in value]
    return None if value == "None" else value


Value = bool | int | float | str
Values = Annotated[list[Value], BeforeValidator(_as_list)]
Texts = Annotated[list[str], BeforeValidator(_as_list)]
Horizons = Annotated[
    list[Annotated[float, Field(gt=0, allow_inf_nan=False)]],
    Field(max_length=20),
    BeforeValidator(_as_list),
]
Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_LABEL)]
Grid = dict[str, Annotated[list[Any], Field(min_length=1)]]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Data(Section):
    files: Texts = []
    dataset: str | None = None  # a bundled table, in place of files
    table: str | None = None  # of a DuckDB file, or the sheet of a workbook
    encoding: str | None = None  # of every file; UTF-8 unless named
    outcome: str
    positive: Values | None = None
    time: str | None = None  # to the event, or to the end of follow-up
    time_unit: Literal["hours", "days", "weeks", "months", "years"] | None = None
    horizon: Horizons = []  # the first decides
    competing: Values = []  # values of the outcome that rule the event out
    id: str | None = None
    site: str | None = None
    date: str | None = None
    comparators: Texts = []
    external: Texts = []
    numeric: Texts = []
    categorical: Texts = []
    exclude: Texts = []
    keep: Texts = []  # predictors that stay whatever the audit takes them for
    missing: dict[str, Values] = {}  # column -> the codes that mean "not recorded"

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.files) == bool(self.dataset):
            raise ValueError("needs `files` (or a bundled `dataset`, but not both)")
        return self

    @model_validator(mode="after")
    def _has_time_and_horizon(self) -> Self:
        if self.time is None and (self.horizon or self.competing or self.time_unit):
            raise ValueError("`horizon`, `competing` and `time_unit` need the column `time`")
        if self.time is not None and not self.horizon:
            raise ValueError("`time` needs a `horizon`: the time by which risks are predicted")
        if len(set(self.horizon)) < len(self.horizon):
            raise ValueError("`horizon` lists a time twice")
        return self


class Label(Section):
    """An entry of `[labels]`: how a column is shown to a reader."""

    name: Words | None = None
    unit: Words | None = None
    levels: dict[str, Words] = {}  # by the level as the data spell it; a whole number as "1"


class Validation(Section):
    scheme: Literal["repeated_folds", "holdout", "leave_one_site_out", "temporal"] = (
        "repeated_folds"
    )
    folds: int = Field(default=5, ge=2, le=100)
    repeats: int | None = Field(default=None, ge=1, le=100)  # fewer in a larger cohort
    inner_folds: int = Field(default=5, ge=2, le=100)
    seed: int = Field(default=42, ge=0, lt=2**31)
    test_size: float = Field(default=0.2, gt=0, lt=1)
    stratify: bool = True  # of the holdout


class ModelEntry(Section):
    """A `[models.NAME]` table."""

    learner: str | None = None  # NAME itself, when neither this nor `estimator` is given
    estimator: str | None = None  # the import path of a scikit-learn classifier
    tuning: Literal["sized", "grid", "random", "fixed", "default"] | None = None
    grid: Annotated[list[Grid], BeforeValidator(_with_none), BeforeValidator(_as_list)] | None = (
        None
    )
    fixed: Annotated[dict[str, Any], BeforeValidator(_with_none)] | None = None
    draws: int = Field(default=50, ge=1)
    predictors: Texts | None = None  # its own, in place of all the study's
    without: Texts | None = None
    score: str | None = None  # the existing score that it updates

    @model_validator(mode="after")
    def _has_one_list(self) -> Self:
        if self.predictors is not None and self.without is not None:
            raise ValueError("give `predictors` or `without`, not both")
        return self


class ScoreEntry(Section):
    """A `[scores.NAME]` table."""

    sql: Annotated[str, StringConstraints(min_length=1)] | None = None
    column: Annotated[str, StringConstraints(min_length=1)] | None = None
    release: Annotated[str, StringConstraints(min_length=1)] | None = None  # its folder

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if len(self.model_dump(exclude_none=True)) != 1:
            raise ValueError("needs `sql` or `column` or `release`, and only one")
        return self


class Models(Section):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, ModelEntry] = Field(init=False)

    names: list[Name] | None = None  # [] validates the existing scores alone
    tuning: Literal["sized", "grid"] = "sized"  # of models that bring no grid of their own
    select_by: Literal["log_loss", "roc_auc", "accuracy", "brier"] = "log_loss"
    class_weights: Literal["none", "balanced"] = "none"
    # min_max takes every column as a number, with no one-hot coding.
    scaling: Literal["standard", "min_max"] = "standard"
    missing_data: Literal["simple", "chained", "indicator"] = "simple"
    final_models: bool = True
    # Of the recommended model, for its instability. Unset, as many as are cheap; 0 for none.
    bootstrap_refits: int | None = Field(default=None, ge=0, le=2000)

    @property
    def entries(self) -> dict[str, ModelEntry]:
        return self.__pydantic_extra__


class Evaluation(Section):
    threshold: float | None = Field(default=None, gt=0, lt=1)  # else the cohort's event rate
    margin: float = Field(default=0.02, gt=0, lt=0.5)  # of ROC-AUC, for practical equivalence
    subgroups: Texts | None = None  # sex and age, where the cohort has them
    bands: dict[str, list[float]] = {}  # column -> cut points of a numeric subgroup
    bootstrap: int = Field(default=2000, ge=100, le=100_000)
    permutations: int = Field(default=5, ge=0, le=1000)
    sensitivity: bool = True


class Replication(Section):
    as_published: bool = False  # run on known leaks and wrong labels, and say so everywhere
    paper: Literal["nested_comparison", "tuned_ensembles"] | None = None


class StudyFile(Section):
    version: Literal[1] = 1
    description: str = ""
    data: Data
    # `age = "Age"` is short for `age = { name = "Age" }`.
    labels: dict[str, Annotated[Label, BeforeValidator(_as_label)]] = {}
    validation: Validation = Validation()
    models: Models = Models()
    scores: dict[Name, ScoreEntry] = {}
    evaluation: Evaluation = Evaluation()
    replication: Replication = Replication()

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        if self.data.external and not self.models.final_models:
            raise ValueError("models.final_models: external files are scored by the final models")
        if self.validation.scheme == "leave_one_site_out" and not self.data.site:
            raise ValueError("data.site: leave_one_site_out needs the column that holds the site")
        if self.validation.scheme == "temporal" and not self.data.date:
            raise ValueError("data.date: the temporal scheme needs the column that holds the date")
        if self.data.time and self.models.class_weights != "none":
            raise ValueError("models.class_weights: a time-to-event study has no classes to weight")
        if not (self.fits_models or self.scores or self.data.comparators):
            raise ValueError("models.names: with no model, the study needs a [scores.NAME] table")
        return self

    @property
    def fits_models(self) -> bool:
        return self.models.names != []


class Study(StudyFile):
    name: str
    path: Path
    text: str

    def resolve(self, file: str) -> Path:
        return data_file(self.path, file).resolve()

    def locate(self, section: str, key: str) -> str:
        """`file, line N` of a key or, if it is not set, of the section where it belongs."""
        return _locate(self.path, self.text, section, key)


def load_study(path: Path) -> Study:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise StudyError(f"{path}: cannot read the study file: {error}") from None
    return parse_study(text, path.resolve())


def parse_study(text: str, path: Path) -> Study:
    if not re.match(NAME_PATTERN, path.stem):
        raise StudyError(
            f"{path}: a study is named after its file, and a name holds only letters, "
            "digits and underscores. Rename the file."
        )
    try:
        settings = StudyFile.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise StudyError(f"{path}: not valid TOML: {error}") from None
    except ValidationError as error:
        raise StudyError(_explain(error, path, text)) from None
    return Study(**dict(settings), name=path.stem, path=path, text=text)


def _explain(error: ValidationError, path: Path, text: str) -> str:
    # A misspelt key also shows up as a missing one; the misspelling is the cause.
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    keys = [part for part in problem["loc"] if isinstance(part, str)]
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden" or (problem["type"] == "model_type" and keys[1:]):
        message = "unknown key"
    elif problem["type"] == "missing":
        message = "this key is required"
    elif problem["type"] != "value_error":
        message = f"{message}, not {problem['input']!r}"
    if not keys:
        return f"{path}: {message}"
    return f"{_locate(path, text, '.'.join(keys[:-1]), keys[-1])}: {'.'.join(keys)}: {message}"


def _locate(path: Path, text: str, section: str, key: str) -> str:
    current, place = "", str(path)
    for number, line in enumerate(text.splitlines(), 1):
        if header := re.match(r"\s*\[\s*([\w.]+)\s*\]\s*(#|$)", line):
            current = header[1]
            if current in (section, f"{section}.{key}".lstrip(".")):
                place = f"{path}, line {number}"
        elif current == section and re.match(rf"\s*{re.escape(key)}\s*=", line):
            return f"{path}, line {number}"
    return place
