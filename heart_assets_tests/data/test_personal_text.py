"""Notes, names and contact details. Every made-up private text holds the mark "Zq" or 7700."""

import numpy as np
import pandas as pd
import pytest

from heart_assets.errors import HeartError
from heart_assets.reading import read_table
from heart_assets_tests.data.examples import cleaned, patients, prepared

ROWS = 200
PATIENT = np.random.default_rng(0).permutation(np.arange(ROWS) // 5)
SURNAMES = [f"Zq{a}{b}" for a in "aeiou" for b in "bcdfghkl"]


def cycle(*values):
    return np.resize(np.array(values, dtype=object), ROWS)


def sparse(*values):
    return [*values, *[None] * (ROWS - len(values))]


def each_patient(shape):
    return [shape.format(name=SURNAMES[n], n=n) for n in PATIENT]


STOCK = cycle("Zq stable", "Zq worse", "Zq lost")
PRIVATE = [
    *((heading, STOCK) for heading in ("Notes", "nurse_comment", "Bemerkungen", "Observações")),
    *((heading, STOCK) for heading in ("Примечание", "备注", "freeText2", "Opmerkingen")),
    *((heading, cycle(*SURNAMES[:4])) for heading in ("Name", "Prénom", "Nom du patient", "ФИО")),
    *((heading, cycle(*SURNAMES[:4])) for heading in ("PatientName", "lname", "Apellidos", "氏名")),
    *((heading, cycle(*SURNAMES[:4])) for heading in ("Patient", "surgeon")),
    ("Dirección", cycle("Zq 1", "Zq 2")),
    ("Telefon", cycle(77001, 77002, 77003)),
    ("x", cycle("Zq has moved abroad")),
    ("Other info", STOCK),
    ("Unnamed: 9", sparse(*STOCK[:60])),
    ("admin", sparse(*cycle("Zq lost to f/u", "Zq letter sent", "Zq ok")[:60])),
    *((heading, cycle(*SURNAMES[:4])) for heading in ("Opérateur", "Пациент", "Cardiologist")),
    ("provider", cycle("Zqa MD", "Zqb, MD")),
    ("plan", sparse(*cycle("GP to review Zq", "refer to Dr Zqa", "Zq 6/52")[:60])),
    ("x", sparse("Zq")),
    ("x", sparse("Zq positive", "Zq moved")),
    ("x", cycle("Patient seen in Zq clinic", "Zq will call back", "Please chase the Zq letter")),
    ("x", [*cycle("nil", "routine")[4:], *(f"{name} fell at home" for name in SURNAMES[:4])]),
    ("x", each_patient("{name}")),
    ("x", each_patient("{name}, A.")),
    ("x", cycle("Mrs Zqa", "Mr Zqb")),
    ("x", cycle("John Zqa", "Maria Zqb", "Uwe Zqc", "Ida Zqd", "Per Zqe")),
    ("x", cycle("zqa@example.org", "zqb@example.org")),
    ("x", cycle("12 Zq Road", "Zqstraße 4", "Calle Zq 7")),
    ("x", cycle("+44 7700 900123", "(0)7700-900456")),
    ("x", cycle(7700900123, 7700900456, 7700900789)),
]


def everything_said(result):
    checks = [check.message for check in result.checks.values()]
    return "".join([result.columns.to_csv(), result.findings.to_csv(), *checks]).lower()


@pytest.mark.parametrize(("heading", "values"), PRIVATE, ids=range(len(PRIVATE)))
def test_private_text_is_no_predictor_and_is_never_shown(heading, values):
    result = prepared(patients(ROWS).assign(**{heading: values}))
    assert heading not in result.cohort.sample.predictors
    assert "zq" not in everything_said(result)
    assert "7700" not in everything_said(result)


@pytest.mark.parametrize("lines", ["", 'id = "patient_id"'])
def test_a_text_that_only_one_patients_visits_share_is_an_identifier(lines):
    frame = patients(ROWS).assign(patient_id=PATIENT, x=each_patient("zq{n}"))
    assert cleaned(frame, lines).roles["x"].role == "identifier"


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("drug_name", cycle("Aspirin", "Warfarin", "None")),
        ("Hospital name", cycle("St Mary", "Royal Free", "North")),
        ("has_phone", cycle("yes", "no")),
        ("address type", cycle("urban", "rural")),
        ("mobile", cycle(0, 1)),
        ("Note", cycle(1, 2, 3)),
        ("education", cycle("Some college or associate degree", "Less than high school")),
        ("walking", cycle("I have no problems in walking", "I am unable to walk about")),
        ("ethnicity", cycle("White", "Black", "Asian", "Mixed", "Other", "Arab")),
        ("q12", sparse(*["Strongly agree", "Strongly disagree"] * 30)),
        ("column_3", cycle("typical angina", "atypical angina")),
        ("valve", sparse(*["Aortic", "Mitral"] * 6)),
        ("platelets_per_l", cycle(*(np.arange(150, 400, 7) * 1e9))),
    ],
)
def test_categories_and_measurements_stay_predictors(heading, values):
    frame = patients(ROWS).assign(patient_id=PATIENT, **{heading: values})
    assert cleaned(frame).roles[heading].role in ("numeric", "categorical")


def test_keep_settles_a_category_that_was_taken_for_notes():
    assert cleaned(patients().assign(notes=STOCK), 'keep = "notes"').roles["notes"].role == (
        "categorical"
    )


@pytest.mark.parametrize("column", ["sex", "event"])
def test_a_note_among_levels_is_not_shown(column):
    frame = patients().astype({column: object})
    frame.loc[7, column] = "Zq would not say"
    result = prepared(frame, "positive = 1")
    assert "zq" not in everything_said(result)
    assert "Zq" not in result.cohort.sample.predictors.to_csv()


@pytest.mark.parametrize(
    ("column", "lines", "outcome", "message"),
    [
        ("bmi", "", "event", "line 8, column 'bmi': a note is not a number"),
        ("event", "", "event", "and notes"),
        ("notes", "", "notes", "holds notes, not an outcome"),
        ("notes", '[evaluation]\nsubgroups = "notes"', "event", "which no report shows"),
    ],
)
def test_no_error_repeats_a_note(column, lines, outcome, message):
    frame = patients().assign(notes=STOCK).astype({column: object})
    frame.loc[7, column] = "Zq would not say"
    with pytest.raises(HeartError, match=message) as error:
        cleaned(frame, lines, outcome)
    assert "Zq" not in str(error.value)


def test_a_note_in_an_external_file_is_not_shown():
    later = patients(seed=1).astype({"sex": object, "event": object})
    later.loc[7, "sex"] = "Zq would not say"
    assert "zq" not in everything_said(prepared(patients(), external=later))
    later.loc[7, "event"] = "Zq would not say"
    with pytest.raises(HeartError, match="a note is not an outcome"):
        prepared(patients(), external=later)


@pytest.mark.parametrize("file", ["notes_column.csv", "surname_with_repeat_visits.csv"])
def test_the_reference_files(reference_data, file):
    frame = read_table(reference_data / "cases" / "audit" / file).frame
    result = prepared(pd.DataFrame(frame), outcome="died")
    assert list(result.cohort.sample.predictors) == list(frame)[1:10]
    assert "zz" not in everything_said(result)
