"""The files that follow from a release's `release.json`, each checked against `heart predict`."""

import csv
import io
from dataclasses import replace

import numpy as np
import pandas as pd

from heart_assets.audit.units import Extent
from heart_assets.audit.values import zero_can_be_real
from heart_assets.errors import InputError
from heart_assets.reading import Batch
from heart_assets.reading.cells import key, label, listing
from heart_assets.reading.new_patients import Seen
from heart_assets.reading.releases import Release
from heart_assets.reporting.labels import Names
from heart_assets.reporting.release import pages
from heart_assets.reporting.release.closed_form import Field, NoClosedForm, closed_form
from heart_assets.reporting.release.sql import risk_sql
from heart_assets.reporting.release.sql_imputation import MOST_COLUMNS, is_too_wide
from heart_assets.reporting.wording import DISCLAIMER
from heart_assets.spreadsheet import escape_formula
from heart_assets.study import Label, Study
from heart_assets.warehouse.database import connect
from heart_assets.workflow.scoring import Scoring

TEST_PATIENTS = 24
TOLERANCE = 1e-9
_CHAINED = (
    "risk.sql gives no risk where a value must be imputed by chained equations, since this model "
    f"has over {MOST_COLUMNS} coded columns. heart predict and the calculator give one."
)


def release_files(release: Release, study: Study) -> tuple[dict[str, str], list[str]]:
    """Each file's text by its name, and the release's own limits."""
    scoring, files, notes = Scoring.of_release(release, ()), {}, []
    shown = {name: Label(**each) for name, each in release.about["labels"].items()}
    words = Names(study.model_copy(update={"labels": shown}))
    codes = {key(name): each for name, each in scoring.coded_gaps.items()}
    fields = [
        _field(seen, words, shown.get(seen.name, Label()), codes.get(key(seen.name), []))
        for seen in scoring.seen
        if seen.fill is not None
    ]
    if rare := release.about["rare_levels"]:
        notes.append(
            f"Levels of {listing(rare, 30)} that fewer than five patients held are left out, and "
            "a patient with one gets no risk."
        )
    patients, scored = _test_patients(release, fields, [seen.name for seen in scoring.seen])
    names = [name for name in scored.select_dtypes(float) if name not in ("risk_low", "risk_high")]
    try:
        form = closed_form(release.model, fields, {f.name: at for at, f in enumerate(fields)})
        chained = [_CHAINED] * is_too_wide(form)
        header = [f"Release {release.id} of heart-assets. {DISCLAIMER}", *release.about["warnings"]]
        header += ["A risk is NULL for an unknown level, or a number far outside training."]
        sql = risk_sql(form, fields, names, release.id, header + chained)
        rows = patients[[f.name for f in fields]].notna().all(axis=1) | (not chained)
        _require_agreement(sql, patients[rows], scored.loc[rows, names])
        files = {"risk.sql": sql, "calculator.html": pages.calculator(release, fields, form)}
        notes += chained
    except NoClosedForm as reason:
        notes.append(f"There is no risk.sql and no calculator: {reason}.")
    if scoring.is_pickled:
        notes.append(
            "The model is stored as a pickle. It needs the same minor versions of its libraries, "
            "and opening it runs code, so take it only from someone you trust."
        )
    expected = scored.select_dtypes(float).add_prefix("expected_")
    files["test_patients.csv"] = _as_csv(pd.concat([patients, expected], axis=1))
    return files | {"model_card.html": pages.model_card(release, fields, notes)}, notes


def _field(seen: Seen, names: Names, shown: Label, codes: list[float | str]) -> Field:
    levels = list(seen.levels or [])
    words = [names.level(seen.name, label(level)) for level in levels]
    name = shown.name or seen.name
    field = Field(seen.name, name, shown.unit or "", levels, words, seen.fill, codes)
    if levels:
        return field
    allowed = Extent(seen.low, seen.high, seen.fill, seen.sd).allowed
    real = zero_can_be_real(seen.name)
    return replace(field, usual=(seen.low, seen.high), allowed=allowed, zero_is_real=real)


def _test_patients(
    release: Release, fields: list[Field], columns: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Made-up patients around the medians, with every level and some missing values, and scored."""
    rows = max(TEST_PATIENTS, *(2 * len(field.levels) for field in fields))

    def made_up(spread: float) -> tuple[pd.DataFrame, pd.DataFrame]:
        random, patients = np.random.default_rng(0), {}
        for at, field in enumerate(fields):
            if field.usual:
                place = np.linspace(-spread, spread, rows) ** 3
                values = np.interp(place, [-1, 0, 1], np.insert(field.usual, 1, field.fill))
                cells = [float(f"{value:.4g}") for value in values]
            else:
                cells = np.resize(field.levels, rows).tolist()
            column = pd.Series(random.permutation(cells))
            patients[field.name] = column.mask(column.index == rows - 1 - at % (rows // 3))
        frame = pd.DataFrame(patients).reindex(columns=columns)
        batch = Batch("The made-up patients", frame, np.arange(1, rows + 1))
        return frame, next(Scoring.of_release(release, ()).batches(iter([batch]), "")).added

    try:
        return made_up(0.9)
    except InputError:  # a score can leave 0 to 1 where extremes meet that no patient combines
        return made_up(0.3)


def _require_agreement(sql: str, patients: pd.DataFrame, expected: pd.DataFrame) -> None:
    with connect(threads=1) as connection:
        connection.register("patients", patients)
        found = connection.execute(sql).df()
    found = found.iloc[:, patients.shape[1] : -1]
    # A query promises no order.
    ours, theirs = (np.sort(each.to_numpy(float), axis=0) for each in (found, expected))
    if not np.allclose(ours, theirs, rtol=0, atol=TOLERANCE, equal_nan=True):
        raise NoClosedForm("in SQL, the made-up patients did not get the risks of heart predict")


def _as_csv(table: pd.DataFrame) -> str:
    file = io.StringIO()
    rows = (["" if pd.isna(cell) else label(cell) for cell in row] for row in table.to_numpy())
    csv.writer(file, lineterminator="\n").writerows(
        map(escape_formula, row) for row in (table, *rows)
    )
    return file.getvalue()
