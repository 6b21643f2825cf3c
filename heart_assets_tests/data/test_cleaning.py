import tomllib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heart_assets.audit.preparation import prepare
from heart_assets.errors import InputError, StudyError
from heart_assets.reading import cleaning, read_table
from heart_assets.reading.settings import setting
from heart_assets_tests.data.examples import cleaned, found, patients, study_of

ROWS = 200
RANDOM = np.random.default_rng(0)
DAYS = pd.date_range("2020-01-01", periods=ROWS, freq="5D")


def cycle(*values):
    return np.resize(np.array(values, dtype=object), ROWS)


COLUMNS = [
    ("", np.arange(ROWS), "row_number"),
    ("Unnamed: 0", RANDOM.permutation(1000)[:ROWS], "row_number"),
    ("n", RANDOM.permutation(ROWS), "row_number"),
    ("PatientID", RANDOM.integers(60, size=ROWS), "identifier"),
    ("chart", RANDOM.integers(10**7, 10**8, ROWS), "identifier"),
    ("code", [f"A-{n}" for n in range(ROWS)], "identifier"),
    ("seen", DAYS, "date"),
    ("seen", DAYS.strftime("%d.%m.%Y"), "date"),
    ("seen", DAYS.strftime("%d%b%Y"), "date"),
    ("seen", cycle("3/1/21 14:05", "4/1/21 9:00"), "date"),
    ("adm", (DAYS.strftime("%Y%m%d")[np.arange(ROWS) % 70]).astype(int), "date"),
    ("adm", 43_800 + np.arange(ROWS) % 70 * 11, "date"),
    ("Aufnahmedatum", 22_000 + np.arange(ROWS) % 70 * 11, "date"),
    ("Nº paciente", np.arange(ROWS) % 60 * 7, "identifier"),
    ("Hospital No", np.arange(ROWS) % 150 * 977, "identifier"),
    ("Hospital No", np.arange(ROWS) % 12 * 7, "numeric"),
    ("years", cycle(*range(60, 90), "90+"), "numeric"),
    ("Diagnóstico principal", cycle(*range(410, 430, 2)), "categorical"),
    ("visit_date", DAYS.strftime("%Y%m%d"), "date"),
    ("note", [f"came in with pain on day {n % 70}" for n in range(ROWS)], "free_text"),
    ("unit", cycle("a"), "constant"),
    ("column_12", [61.2, 200, 90, *[None] * (ROWS - 3)], "free_text"),
    ("rare", [None] * 100 + [61.2, 200, 90, *[None] * (ROWS - 103)], "numeric"),
    ("income", RANDOM.integers(20_000, 900_000, ROWS), "numeric"),
    ("lipid", RANDOM.normal(size=ROWS), "numeric"),
    ("visits", cycle(*range(9)), "numeric"),
    ("grade", cycle("1", "2", "3", "4+"), "categorical"),
    ("band", cycle("<40", "40-60", ">60"), "categorical"),
    ("stenosis", cycle("<50%", "50-70%", ">70%", "100%"), "categorical"),
    ("children", cycle(0, 1, 2, 3, ">3"), "categorical"),
    ("ticked", cycle(1, 2, 3, 4, "1,2", "2,4"), "categorical"),
    ("drug", cycle("None", "aspirin"), "categorical"),
    ("test", cycle("+", "-"), "categorical"),
    ("flag", cycle(True, False, None), "categorical"),
    ("icd", cycle(*(f"I{n}.9" for n in range(40))), "categorical"),
]


@pytest.mark.parametrize(("name", "values", "role"), COLUMNS, ids=[c[0] + c[2] for c in COLUMNS])
def test_a_columns_role(name, values, role):
    frame = patients(ROWS)
    frame.insert(0, name, values)
    roles = [column.role for column in cleaned(frame).roles.values()]
    assert roles == [role, "numeric", *["categorical"] * 2, *["numeric"] * 4, "outcome"]


def test_the_study_overrides_roles_whatever_the_case_of_a_name():
    frame = patients().assign(n=np.arange(ROWS), score=0.5)
    lines = 'numeric = "STAGE"\ncategorical = " age"\nexclude = "B MI"\nkeep = "N"\n'
    roles = cleaned(frame, lines + 'site = "Sex"\ncomparators = "score"', "Event").roles
    assert {name: roles[name].role for name in ("stage", "age", "bmi", "n", "sex", "score")} == {
        "stage": "numeric",
        "age": "categorical",
        "bmi": "excluded",
        "n": "numeric",
        "sex": "site",
        "score": "comparator",
    }


def test_spellings_of_a_level_are_one_level():
    frame = patients().assign(sex=cycle("Male", "Male", " male", "MALE.", "Née", "Ne\u0301e"))
    assert set(cleaned(frame).source.frame["sex"]) == {"Male", "Née"}


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (("male", "male", "female", "female", "M", "f"), {"male", "female"}),
        (("yes", "yes", "no", "no", "Y", "TRUE", "1", "N", "F", "0"), {"yes", "no"}),
        (("yes", "no", "1", "2"), {"yes", "no", "1", "2"}),
        (("N", "F", "R", "0"), {"N", "F", "R", "0"}),
        (("M", "F", "no"), {"M", "F", "no"}),
    ],
)
def test_plain_synonyms_are_one_level(values, levels):
    assert set(cleaned(patients().assign(sex=cycle(*values))).source.frame["sex"]) == levels


@pytest.mark.parametrize("named", ['"yes"', '"Y"', "1", "true"])
def test_any_synonym_names_the_event(named):
    frame = patients().assign(event=cycle("yes", "Y", "no", "0"))
    assert cleaned(frame, f"positive = {named}").outcome.tolist() == [1, 1, 0, 0] * 50


@pytest.mark.parametrize(
    "values", [(1, 0), ("Yes", "no"), ("TRUE", "false"), ("Presence", "Absence"), ("dead", "alive")]
)
def test_a_clear_positive_class(values):
    assert cleaned(patients().assign(event=cycle(*values))).outcome.tolist() == [1, 0] * 100


@pytest.mark.parametrize("values", [(1, 2), ("red", "blue"), (0, 1, 2, 3, 4), ("yes", "no", "yse")])
def test_an_unclear_positive_class_is_never_guessed(values):
    with pytest.raises(StudyError, match=r"study.toml, line 1: .*not clear.*`positive = "):
        cleaned(patients().assign(event=cycle(*values)))


def test_an_outcome_with_one_odd_value_names_its_line():
    with pytest.raises(StudyError, match=r"first check cohort.csv, line 200\."):
        cleaned(patients().assign(event=[*cycle(0, 1)[1:], 53]))


def test_several_positive_values():
    result = cleaned(patients().assign(event=cycle(0, 1, 2, 3)), 'positive = [2, "3"]')
    assert result.outcome.tolist() == [0, 0, 1, 1] * 50


@pytest.mark.parametrize(
    ("values", "lines", "message"),
    [
        ((1, 2), "positive = 3", "but not 3"),
        ((1, 2), "positive = [1, 2]", "some must not"),
        (("yes", 1, 2), 'positive = "yes"', "'1' would not count"),
        (("dead", "deceased", "alive"), 'positive = "dead"', "'deceased' would not count"),
        ((1, None), "", "If its empty cells mean no event"),
        ((1,), "", "with and without the event"),
    ],
)
def test_a_positive_class_that_cannot_be_meant(values, lines, message):
    with pytest.raises(StudyError, match=message):
        cleaned(patients().assign(event=cycle(*values)), lines)


@pytest.mark.parametrize("values", [(1, 0, None, 9), ("yes", "no", "", "Unknown")])
def test_rows_without_an_outcome_are_left_out_and_counted(values):
    result = cleaned(patients().assign(event=cycle(*values)))
    assert result.rows_without_outcome == 100
    assert result.outcome.tolist() == [1, 0] * 50
    assert result.source.line[:4].tolist() == [1, 2, 5, 6]


@pytest.mark.parametrize(("name", "word"), [("bmi", "refused"), ("stage", "x")])
def test_a_stray_word_is_reported_by_line_until_it_is_declared(name, word):
    frame = patients().astype({name: object})
    frame.loc[40, name] = word
    with pytest.raises(InputError, match=f"line 41, column '{name}': '{word}' is not a") as error:
        cleaned(frame)
    advice = str(error.value).split("`")[1]
    assert np.flatnonzero(np.isnan(cleaned(frame, advice).source.frame[name])).tolist() == [40]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([*range(20, 60), "high"], "'high' is not a number"),
        ([*range(20, 60), "<LOD"], "'<LOD' is not a number"),
        ([*range(20, 60), "25 kg"], "'25 kg' is not a number"),
        ([f"{110 + n}/{60 + n}" for n in range(40)], "'110/60' is two numbers"),
        ([*np.arange(20, 60) / 100, "57%"], "'57%' is a percentage, and other cells are shares"),
    ],
)
def test_no_advice_turns_measurements_into_missing_values_or_levels(values, message):
    with pytest.raises(InputError, match=message) as error:
        cleaned(patients().assign(x=cycle(*values)))
    assert str(error.value).split("`")[1::2] == ['exclude = ["x"]']


@pytest.mark.parametrize(
    ("sign", "separator", "mark"), [("<", ",", "."), ("≤ ", ";", ","), (">=", "\t", ".")]
)
def test_a_value_beyond_a_limit_is_read_at_the_limit_and_counted(tmp_path, sign, separator, mark):
    values = np.maximum(np.arange(ROWS) % 40 / 100, 0.25)
    cells = [sign * (value == 0.25) + str(value).replace(".", mark) for value in values.tolist()]
    frame = patients().assign(troponin=cells)
    frame.to_csv(path := tmp_path / "a.csv", sep=separator, decimal=mark, index=False)
    result = prepare(study_of(), cleaning.clean(read_table(path), study_of()), [])
    assert result.cohort.sample.predictors["troponin"].tolist() == values.tolist()
    assert [one["rows"] for one in found(result, "detection_limit")] == [130]


@pytest.mark.parametrize("form", ["{}%", "{} %"])
def test_percentages_are_numbers(form):
    values = np.arange(ROWS) % 37 + 20.5
    frame = patients().assign(ef=[form.format(value) for value in values])
    assert cleaned(frame).source.frame["ef"].tolist() == values.tolist()


def test_a_unit_in_every_cell_makes_no_category():
    with pytest.raises(InputError, match="line 1, column 'age'"):
        cleaned(patients().assign(age=lambda frame: frame["age"].astype(str) + " years"))


def test_a_comma_that_could_be_either_mark_is_asked_about(tmp_path):
    rows = "".join(f"{n % 7 + 1},{100 + n};{n % 2}\n" for n in range(30))
    (path := tmp_path / "a.csv").write_text("dose;event\n" + rows)
    with pytest.raises(InputError, match=r"line 2.*decimals or thousands"):
        cleaning.clean(read_table(path), study_of())


def test_mistakes_in_the_study_name_their_line():
    with pytest.raises(StudyError, match=r"line 4: data.exclude: .*Did you mean 'sodium'"):
        cleaned(patients(), 'exclude = ["sodum"]')
    with pytest.raises(StudyError, match="already named under `outcome`"):
        cleaned(patients(), 'id = "event"')
    with pytest.raises(StudyError, match=r"no column .* is left"):
        cleaned(patients()[["event"]])


def test_the_limit_on_levels(monkeypatch):
    monkeypatch.setattr(cleaning, "MAX_LEVELS", 20)
    with pytest.raises(InputError, match=r"'age': .* levels, and the limit is 20"):
        cleaned(patients(), 'categorical = "age"')


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_any_name_survives_a_study_file(name):
    assert tomllib.loads(setting("missing", {name: [name]})) == {"missing": {name: [name]}}


@pytest.mark.parametrize(
    "words", [("Ja", "Nein"), ("oui", "non"), ("Sí", "No"), ("WAHR", "FALSCH")]
)
def test_yes_and_no_in_other_languages(words):
    result = cleaned(patients(ROWS).assign(event=cycle(*words, "yes", "no")))
    assert result.outcome.tolist() == [1, 0] * (ROWS // 2)


def test_among_many_letters_none_is_a_synonym():
    frame = patients(ROWS).assign(chapter=cycle(*"CEFIJNTY"))
    assert cleaned(frame).source.frame["chapter"].nunique() == 8


@pytest.mark.parametrize("odd", [0.43, 77])
def test_a_total_or_code_in_the_outcome_is_not_counted_as_no_event(odd):
    frame = patients(ROWS).assign(days=np.arange(ROWS) % 50 + 1.5)
    frame.loc[50, "event"] = odd
    with pytest.raises(StudyError, match=f"{odd} can be no class"):
        cleaned(frame, "positive = 1")
    timed = f'positive = 1\ntime = "days"\nhorizon = 30\ncompeting = {odd}'
    assert cleaned(frame, timed).labelling.competing == [odd]


@pytest.mark.parametrize(("word", "rows"), [("daed", 1), ("lost to follow-up", 20)])
def test_a_doubtful_word_in_the_outcome_is_reported(word, rows):
    frame = patients(ROWS).assign(event=cycle("dead", "alive", "transplanted"))
    assert not cleaned(frame, 'positive = "dead"').source.notes
    frame.loc[: rows - 1, "event"] = word
    (note,) = cleaned(frame, 'positive = "dead"').source.notes
    assert (note.kind, note.rows) == ("doubtful_outcome", rows)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([*range(30, 70), "50-55"], "'50-55' is a range"),
        ([f"5'{n}\"" for n in range(12)], "is not a number"),
        ([1, 2, 3, 1, 2, 3, "I", "II", "III"], "line 8.*`categorical"),
    ],
)
def test_a_measurement_in_words_is_refused_with_harmless_advice(values, message):
    with pytest.raises(InputError, match=message) as error:
        cleaned(patients(ROWS).assign(x=cycle(*values)))
    assert "missing =" not in str(error.value)


@pytest.mark.parametrize(
    ("frame", "advice"),
    [
        (pd.DataFrame({"age,event": ["61,0", "70,1"]}), "Each row is in one cell"),
        (patients(9).T.reset_index(), "transpose the table"),
    ],
)
def test_a_column_that_the_layout_hides(frame, advice):
    with pytest.raises(StudyError, match=advice):
        cleaned(frame)


@pytest.mark.parametrize(
    ("values", "levels"), [(("m", "w", "männlich", "F"), 2), (("H", "M", "male"), 3)]
)
def test_the_sexes_in_other_languages(values, levels):
    assert (
        cleaned(patients(ROWS).assign(sex=cycle(*values))).source.frame["sex"].nunique() == levels
    )
