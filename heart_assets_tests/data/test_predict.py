"""`heart predict` and its Python twin: the right risk, no risk and why, or a refusal."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import heart_assets
from heart_assets.errors import InputError, StudyError
from heart_assets.home import Home
from heart_assets.reading import read_table, text
from heart_assets.science.fitting.model import fit_model
from heart_assets.science.fitting.plan import plan_models
from heart_assets.workflow import final_models, scoring
from heart_assets.workflow.freshness import inputs_on_disk
from heart_assets_tests.data import examples
from heart_assets_tests.data.examples import found, prepared, save, stops, study_of

ADDED = ["risk", "outside_training", "imputed", "no_risk_reason"]


def patients(rows=200, seed=0):
    random = np.random.default_rng(seed + 50)
    return examples.patients(rows, seed).assign(
        smoker=random.choice(["no", "yes"], rows),
        diabetes=random.binomial(1, 0.2, rows),
        weight=random.normal(78, 15, rows).round(),
        crp=random.lognormal(1.5, 1, rows).round(2),
        pulse=random.normal(80, 12, rows).round(),
    )


def fit(frame, lines="", outcome="event", models=""):
    cohort = prepared(frame, lines, outcome).cohort
    (plan,) = plan_models(study_of(f'[models]\nnames = ["logistic_regression"]\n{models}'))
    about = {"study": "s", "model": "m", "as_published": False, "coded_gaps": cohort.coded_gaps}
    return replace(fit_model(plan, {"C": 1.0}, cohort.sample), metadata=about)


@pytest.fixture(scope="module")
def fitted():
    return fit(patients(), "missing = { age = 777 }")


@pytest.fixture
def publish(monkeypatch):
    """As if published. The tests of whole runs load a real model."""

    def use(model):
        monkeypatch.setattr(scoring, "load_final_model", lambda *_: model)
        monkeypatch.setattr(scoring, "model_warnings", lambda *_: [])
        return model

    return use


@pytest.fixture
def model(fitted, publish):
    return publish(replace(fitted, metadata=dict(fitted.metadata)))


def scored(heart, file, *options):
    out = heart("predict", "s", file, *options).out
    return pd.read_csv(io.StringIO(out), dtype="str", keep_default_na=False)


def test_predict_keeps_rows_in_order_with_their_cells_as_written(heart, model, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 2000)
    new = patients(400, seed=1)
    written = new.assign(sex=new["sex"].str.title(), chart=[f"{n:05}" for n in range(400)])
    file = save(written.rename(columns=str.upper).iloc[:, ::-1], sep=";", decimal=",")
    result, original = scored(heart, file), pd.read_csv(file, sep=";", dtype="str")
    assert list(result) == [*original, *ADDED]
    pd.testing.assert_frame_equal(result[list(original)], original)
    np.testing.assert_allclose(result["risk"].map(float), model.predict(new), rtol=1e-12)


def test_predict_marks_what_training_never_showed(heart, model):
    new = patients().head(4).assign(age=[50, 120, 777, 50], sex=["male", "other", "", "male"])
    new.loc[3, "stage"] = 7
    result = scored(heart, save(new))
    assert result["outside_training"].tolist() == ["", "age; sex", "", "stage"]
    expected = model.predict(new.iloc[[2]].assign(age=np.nan, sex=None))
    assert float(result["risk"][2]) == pytest.approx(expected[0])


def test_predict_keeps_text_as_text(heart, model):
    notes = ["=1+1", "@SUM(A1)", "-2.5", 'a, "b"\nc', "-1+cmd|x"]
    assert '"x;=1"' in heart("predict", "s", save(patients(1).assign(note="x;=1"))).out
    result = scored(heart, save(patients(5).assign(**{"=note": notes, "Risk": "old"})))
    assert result["'=note"].tolist() == ["'=1+1", "'@SUM(A1)", "-2.5", 'a, "b"\nc', "'-1+cmd|x"]
    assert list(result)[-5:] == ["Risk_input", *ADDED]


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_predict_scores_one_patient_in_other_formats(heart, model, suffix):
    new = patients().head(1).assign(seen=pd.Timestamp("2024-05-01"), bmi=np.nan)
    (new.to_parquet if suffix == "parquet" else new.to_excel)(f"new.{suffix}", index=False)
    assert float(scored(heart, f"new.{suffix}")["risk"][0]) == pytest.approx(model.predict(new)[0])


def test_predict_prints_nothing_if_a_late_row_is_wrong(heart, model, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 2000)
    new = patients(400).astype({"bmi": object})
    new.loc[390, "bmi"] = "tall"
    out, err = heart("predict", "s", save(new), code=1)
    assert out == ""
    assert "line 392, column 'bmi'" in err


def test_predict_names_missing_columns(heart, model):
    file = save(patients().drop(columns=["bmi", "sex"]))
    assert "lacks the columns 'sex', 'bmi'" in heart("predict", "s", file, code=1).err


def test_a_replications_risks_say_so_in_every_row(heart, model):
    model.metadata["as_published"] = True
    assert scored(heart, save(patients(3)))["warning"].str.contains("as published").all()


@pytest.mark.parametrize("rows", [1, 40])
@pytest.mark.parametrize(
    "spelling",
    [
        {"sex": {"male": "M", "female": "F"}},
        {"smoker": {"yes": "Y", "no": "n"}},
        {"smoker": {"yes": 1, "no": 0}},
        {"smoker": {"yes": "TRUE", "no": "FALSE"}},
        {"diabetes": {1: "TRUE", 0: "FALSE"}},
        {"diabetes": {1: "Yes", 0: "no"}},
    ],
)
def test_synonyms_score_alike(heart, model, spelling, rows):
    new = patients(rows, seed=1)
    respelled = new.assign(**{name: new[name].map(words) for name, words in spelling.items()})
    result = scored(heart, save(respelled))
    np.testing.assert_allclose(result["risk"].map(float), model.predict(new), rtol=1e-12)


def test_a_lone_f_is_not_taken_for_false(heart, model):
    assert scored(heart, save(patients(1).assign(diabetes="F")))["risk"][0] == ""


MISFITS = {
    "bmi": lambda new: new["bmi"] * 38.7,
    "platelets": lambda new: new["platelets"] / 18,
    "weight": lambda new: new["weight"] * 2.2,
    "crp": lambda new: new["crp"] / 10,
    "sodium": lambda new: new["sodium"].mask(new.index % 4 == 0, new["sodium"] * 23),
    "age": lambda new: np.nan,
    "diabetes": lambda new: 1 + (new.index == 7),
    "stage": lambda new: new["stage"] - 1,
    "smoker": lambda new: 1 + (new.index >= 90),
    "sex": lambda new: (new["sex"] == "male") + 0,
}


@pytest.mark.parametrize("name", MISFITS)
def test_a_column_unlike_training_is_refused_here_and_as_an_external_file(
    heart, model, monkeypatch, name
):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 2000)
    new = patients(100, seed=1).assign(**{name: MISFITS[name]})
    out, err = heart("predict", "s", save(new), code=1)
    assert out == ""
    assert err.startswith(f"heart: cohort.csv: {name!r}")
    assert err.count("training held") == 1
    assert "Accepted as it is" in heart("predict", "s", save(new), "--accept", name.upper()).err
    assert f'`exclude = ["{name}"]`' in stops(prepared(patients(), external=new))


def test_one_patient_in_another_unit_is_refused_with_the_training_range(heart, model):
    ages = patients()["age"]
    message = heart("predict", "s", save(patients(1).assign(age=700)), code=1).err
    assert f"'age' holds 700, but training held {ages.min():.0f} to {ages.max():.0f}" in message
    assert "Cannot accept 'x'" in heart("predict", "s", "cohort.csv", "--accept", "x", code=1).err


def test_shifted_codes_are_refused_where_the_model_takes_them_as_numbers(heart, publish):
    publish(fit(patients(), models='scaling = "min_max"'))
    new = patients(40, seed=1)
    heart("predict", "s", save(new))
    assert (
        "'diabetes'"
        in heart("predict", "s", save(new.assign(diabetes=new["diabetes"] + 1)), code=1).err
    )


@pytest.mark.filterwarnings("ignore:.* no risk")
@pytest.mark.parametrize("seed", range(1, 9))
def test_other_patients_in_the_same_units_are_scored(model, seed):
    new = patients(600, seed)
    for rows in (new.head(3 * seed), new[new["age"] > 75], new.assign(crp=2 * new["crp"])):
        assert heart_assets.predict("s", rows)["risk"].notna().mean() > 0.98


def test_a_code_that_no_row_has_is_pointed_out(heart, model):
    assert (
        "No row has 0 for 'diabetes'"
        in heart("predict", "s", save(patients(40).assign(diabetes=1))).err
    )


def with_odd_rows(new):
    new = new.astype({"diabetes": object, "stage": float})
    new.loc[0, "sex"], new.loc[1, "diabetes"], new.loc[2, "diabetes"] = "other", 9, "diet"
    new.loc[3, "bmi"] = 2700
    new.loc[4, new.columns != "event"] = np.nan
    new.loc[5, ["stage", "age"]] = np.nan
    new.loc[6, "pulse"] = 0
    return new


def test_a_row_that_cannot_be_scored_says_why_and_the_others_are_unchanged(heart, model):
    new = with_odd_rows(patients(40, seed=1))
    result = scored(heart, save(new))
    assert result["no_risk_reason"].tolist() == [
        "sex has a level that training never showed",
        *["diabetes has a level that training never showed"] * 2,
        "bmi is far outside the training range",
        "no predictor has a value",
        *[""] * 35,
    ]
    assert (result["risk"][:5] == "").all()
    np.testing.assert_allclose(result["risk"][5:].map(float), model.predict(new[5:]), rtol=1e-12)
    assert result["imputed"].tolist() == [*[""] * 5, "age; stage", *[""] * 34]
    assert "5 rows have no risk" in heart("predict", "s", save(new)).err
    assert scored(heart, save(new), "--accept", "bmi")["risk"][3] != ""


def test_an_external_file_loses_the_rows_that_would_get_no_risk():
    new = with_odd_rows(patients(40, seed=1))
    result = prepared(patients(), external=new)
    assert not stops(result)
    sample = result.external["later.csv"].sample
    assert sample.predictors["bmi"].tolist() == new["bmi"][5:].tolist()
    assert sample.predictors["diabetes"].dtype == float
    assert sum(finding["rows"] for finding in found(result, "external_codes")) == 5


def test_python_gives_what_the_command_does(heart, model):
    new = with_odd_rows(patients(40, seed=1)).assign(imputed="own")
    printed = scored(heart, save(new))
    new.index = [f"p{row // 2}" for row in range(40)]
    for given in (new, "cohort.csv"):
        with pytest.warns(UserWarning, match="5 rows have no risk"):
            result = heart_assets.predict("s", given)
        assert list(result) == list(printed)
        assert result[ADDED[1:]].to_numpy().tolist() == printed[ADDED[1:]].to_numpy().tolist()
        np.testing.assert_allclose(result["risk"], pd.to_numeric(printed["risk"]), rtol=1e-12)
    result = heart_assets.predict("s", new[5:])
    pd.testing.assert_frame_equal(result.iloc[:, :-5], new[5:].iloc[:, :-1])
    with pytest.raises(InputError, match=r"(?s)'weight' holds.*`accept`"):
        heart_assets.predict("s", new.assign(weight=1000 * new["weight"]))


@pytest.fixture
def edited(heart_home, monkeypatch):
    """The warnings of a published study, after its file's last lines have been replaced."""
    home = Home(heart_home)
    home.studies.mkdir(parents=True)
    path = home.studies / "s.toml"

    def warnings_after(before, after, **more):
        path.write_text(f'[data]\nfiles = "a.csv"\n{before}')
        fingerprint = inputs_on_disk(path, {}).fingerprint
        record = {
            "path": str(path),
            "fingerprint": fingerprint,
            "outputs": {},
            "beats_chance": True,
        } | more
        monkeypatch.setattr(final_models, "published_studies", lambda _: {"s": record})
        path.unlink() if after is None else path.write_text(f'[data]\nfiles = "a.csv"\n{after}')
        return " ".join(final_models.model_warnings(home, "s"))

    return warnings_after


def test_a_verdict_against_the_model_is_repeated(edited):
    study = 'outcome = "died"\n'
    assert "Do not use it" in edited(study, study, warning="Do not use it.")


def test_a_stale_model_says_why(edited):
    study = 'outcome = "died"\n'
    assert edited(study, study) == ""
    assert 'data.exclude changed from unset to "age"' in edited(study, study + 'exclude = "age"')
    assert "is missing" in edited(study, None)
    for same in ('outcome = "Died"', study + 'positive = ["Dead"]', study + "missing.age = 9", "["):
        assert "stale" in edited(study, same)


@pytest.mark.parametrize(
    "after",
    [
        'outcome = "stroke"\npositive = [2, 3]',
        'outcome = "died"\npositive = 3',
        'outcome = "died"\npositive = [3, 2]\nmissing = { Died = 1 }',
    ],
)
def test_a_model_of_a_redefined_outcome_is_refused(edited, after):
    with pytest.raises(StudyError, match=r"redefined.* was .*First: heart run s"):
        edited('outcome = "died"\npositive = [2, 3]', after)


def test_the_reference_cases(heart, publish, reference_data):
    folder = reference_data / "cases" / "predict"
    publish(fit(read_table(folder / "training.csv").frame, outcome="died"))
    clean = scored(heart, folder / "clean.csv")["risk"].tolist()
    for name in ("sex_M_F", "smoker_Y_N", "true_false", "footnote_row"):
        assert list(filter(None, scored(heart, folder / f"{name}.csv")["risk"])) == clean
    for name in ("diabetes_coded_1_2", "chol_mg_dl", "age_wholly_empty"):
        message = heart("predict", "s", folder / f"{name}.csv", code=1).err
        assert repr(name.split("_")[0]) in message


def test_one_unlabelled_code_costs_only_its_own_row(heart, publish, reference_data):
    folder = reference_data / "cases" / "predict"
    training = read_table(folder / "labels_training.sav").frame
    publish(fit(training, outcome=training.columns[-1]))
    plain, odd = (scored(heart, folder / f"labels_new{end}.sav")["risk"] for end in ("", "_with_9"))
    assert odd.tolist() == [*plain, ""]


@pytest.mark.parametrize("block", [2000, 1 << 22])
def test_a_redcap_record_is_scored_once_from_its_baseline(heart, model, monkeypatch, block):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", block)
    new = patients(300, seed=1).drop(columns="event").reset_index(names="record_id")
    parts = [
        new[["record_id"]].assign(redcap_event_name="month_6_arm_1", bmi=20.5),
        new.drop(columns="crp").assign(redcap_event_name="baseline_arm_1"),
        new[["record_id", "crp"]].assign(
            redcap_event_name="baseline_arm_1", redcap_repeat_instrument="labs"
        ),
    ]
    result = scored(heart, save(pd.concat(parts)))
    np.testing.assert_allclose(result["risk"][300:600].map(float), model.predict(new), rtol=1e-12)
    others = result.drop(index=range(300, 600))
    assert (set(others["risk"]), set(result["imputed"])) == ({""}, {""})
    assert others["no_risk_reason"].str.contains("first row of baseline").all()


def test_a_level_beside_another_languages_is_not_trusted(heart, model):
    new = patients(40, seed=1).assign(sex=["M", "M", "H", "M"] * 10)  # mujer and hombre
    assert (
        "'sex' has values that training never showed"
        in heart("predict", "s", save(new), code=1).err
    )


def test_a_few_values_that_are_all_outside_training_are_refused(heart, model):
    new = patients(5, seed=1).assign(weight=[150, 165, 172, 180, 201])
    assert "'weight' holds 150 to 201" in heart("predict", "s", save(new), code=1).err
