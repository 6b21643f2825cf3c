"""Oversampling, follow-up time and merged files: each stops a study, and its line settles it."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp
from sklearn.neighbors import NearestNeighbors

from heart_assets.audit.follow_up import _shape_p_value
from heart_assets.audit.interpolation import interpolated_rows
from heart_assets.audit.preparation import prepare
from heart_assets.errors import InputError
from heart_assets.reading import merge_tables
from heart_assets.reading.cleaning import clean
from heart_assets_tests.data.examples import (
    found,
    patients,
    prepared,
    stops,
    study_of,
    table,
    yes_no_patients,
)

AS_PUBLISHED = "[replication]\nas_published = true"


def noise(rows=500, columns=6, seed=0):
    random = np.random.default_rng(seed)
    values = random.normal(100, 15, (rows, columns)) * 10.0 ** random.integers(0, 3, columns)
    frame = pd.DataFrame(values.round()).add_prefix("x")
    return frame.assign(event=random.binomial(1, 0.2, rows))


def smote(frame, times, seed=0, shuffled=True):
    """As Chawla et al. (2002) describe it, with five neighbours."""
    random, own = np.random.default_rng(seed), frame[frame["event"] == 1].to_numpy()
    near = NearestNeighbors(n_neighbors=5).fit(own).kneighbors(return_distance=False)
    start = random.integers(len(own), size=int(times * len(own)))
    end = near[start, random.integers(5, size=len(start))]
    made = own[start] + random.random((len(start), 1)) * (own[end] - own[start])
    larger = pd.concat([frame, pd.DataFrame(made, columns=frame.columns)])
    return larger.sample(frac=1, random_state=seed) if shuffled else larger


def balanced_by_copies(frame):
    events = frame[frame["event"] == 1]
    copies = events.sample(len(frame) - 2 * len(events), replace=True, random_state=0)
    return pd.concat([frame, copies])


@pytest.mark.parametrize("saved", [np.positive, np.round, np.floor])
@pytest.mark.parametrize(("times", "seed"), [(0.5, 0), (3, 1), (3, 2)])
def test_interpolated_rows_stop_a_study(saved, times, seed):
    assert "SMOTE" in stops(prepared(saved(smote(noise(seed=seed), times, seed))))


def test_only_a_replication_runs_on_interpolated_rows():
    frame = smote(noise(), 3)
    assert "`as_published = true`" in stops(prepared(frame))
    result = prepared(frame, AS_PUBLISHED)
    assert not stops(result)
    assert found(result, "oversampling")[0]["severity"] == "warning"


def test_interpolation_is_found_in_a_class_too_large_to_search_whole():
    frame = smote(noise(30_000), 2)
    event = frame.pop("event").to_numpy() == 1
    assert len(interpolated_rows(frame, event)[0]) > 100


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["derived", "crowded", "one line", "digit preference"])
def test_real_rows_that_happen_to_line_up_are_not_interpolated(kind, seed):
    random = np.random.default_rng(seed)
    event = random.random(random.choice([100, 2000])) < 0.3
    a, b, c = random.normal(100 + 10 * seed * event, 12, (3, len(event))).round()
    columns = {
        "derived": [a, b, (a + 2 * b) / 3, (b / a**2 * 1e4).round(1)],
        "crowded": random.poisson(3 + seed * event, (4, len(event))),
        "one line": [a, 1.8 * a + 32, a / 7.5],
        "digit preference": [a.round(-1), b.round(-1), c, (a + c) // 2],
    }[kind]
    frame = pd.DataFrame(np.transpose(columns), dtype=float).add_prefix("x")
    assert not any(len(interpolated_rows(frame, own)[0]) for own in (event, ~event))


def test_copies_of_one_class_are_dropped_to_the_true_event_rate():
    result = prepared(balanced_by_copies(noise()))
    assert not stops(result)
    assert result.cohort.sample.outcome.tolist() == noise()["event"].tolist()


@pytest.mark.parametrize("way", ["appended", "shuffled", "tripled"])
@pytest.mark.parametrize("columns", [8, 12])
def test_copies_that_cannot_be_told_from_lookalikes_stop_a_study(way, columns):
    frame = yes_no_patients(1000, columns)
    frame["event"] *= np.arange(1000) % 2
    events = frame[frame["event"] == 1]
    larger = pd.concat([frame, events, events]) if way == "tripled" else balanced_by_copies(frame)
    larger = larger if way == "appended" else larger.sample(frac=1, random_state=0)
    assert "distorts the event rate" in stops(prepared(larger))
    case_control = pd.concat([events, frame[frame["event"] == 0].head(len(events))])
    assert not stops(prepared(case_control))
    assert not stops(prepared(frame))


def with_days(name, shorter=True):
    frame, random = patients(300), np.random.default_rng(0)
    scale = np.where(frame["event"] == shorter, 40, 150)
    return frame.assign(**{name: random.exponential(scale).round()})


@pytest.mark.parametrize(
    "name",
    [
        *("time", "Days", "futime", "Follow-up (months)", "fu_days", "OS_MONTHS", "d.time"),
        *("time_to_event", "daysToDeath", "survival time", "LOS", "Length of stay (days)"),
        *("icu_days", "days_in_hospital", "hospital_stay", "years of follow up"),
        *("N_Days", "stime", "ptime", "Überlebenszeit (Monate)", "Durée de séjour", "住院天数"),
        *("Tiempo de seguimiento", "time_from_pci_to_death", "days admitted", "Койко-дни"),
        *("tstop", "exit_time", "Days until death or censoring", "T2E", "age_at_exit"),
    ],
)
def test_follow_up_and_stay_stop_a_study(name):
    assert f'`exclude = ["{name}"]`' in stops(prepared(with_days(name)))


def test_either_line_settles_follow_up():
    frame = with_days("time")
    message = stops(prepared(frame))
    assert "time-to-event study" in message
    for line, kept in zip(message.split("`")[1::2], (False, True), strict=True):
        result = prepared(frame, line)
        assert not stops(result)
        assert ("time" in result.cohort.sample.predictors) == kept


def test_other_times_are_predictors():
    names = ("walking_time", "prothrombin time", "door_to_balloon_time", "prior_los", "PTT")
    frame = with_days("years", shorter=False)
    frame["follow_up"] = np.random.default_rng(1).permutation(frame["years"])
    names += ("P duration", "R_duration", "time of admission", "hospitalization_year")
    names += ("days since last event", "predicted 1 year survival", "age_at_diagnosis")
    for name in (*names, "time_since_diagnosis", "diabetes_duration", "exercise time"):
        frame[name] = with_days(name)[name]
    assert not found(prepared(frame), "follow_up")
    assert stops(prepared(with_days("length_of_stay", shorter=False)))


def test_the_p_value_of_shape_is_near_scipys():
    frame = patients(2000)
    values, event = frame["bmi"].to_numpy(), frame["event"].to_numpy() == 1
    expected = ks_2samp(values[event], values[~event]).pvalue
    assert _shape_p_value(values, event) == pytest.approx(expected, abs=0.02)


def hospital(seed):
    frame, random = patients(150, seed), np.random.default_rng(seed + 9)
    return frame.assign(
        weight=random.normal(78, 15, 150).round(),
        crp=random.lognormal(1.5, 1.2, 150).round(2),
        diabetes=random.binomial(1, 0.1, 150),
        smoker=random.binomial(1, 0.3, 150),
    )


CHANGES = {
    "weight": lambda frame: frame["weight"] * 2.2,
    "crp": lambda frame: frame["crp"] / 10,
    "bmi": lambda frame: (frame["bmi"] - 27) / 4,
    "diabetes": lambda frame: frame["diabetes"] + 1,
    "smoker": lambda frame: frame["smoker"].map({1: 1}),
    "stage": lambda frame: frame["stage"] - 1,
    "sex": lambda frame: (frame["sex"] == "male") + 1,
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_column_in_two_units_or_codings_stops_a_study(name):
    files = [hospital(0), hospital(1).assign(**{name: CHANGES[name]})]
    for order in (files, files[::-1]):
        message = stops(prepared(order))
        assert message.startswith(f"{name!r} holds")
    for line in message.split("`")[1::2]:
        assert not stops(prepared(files, line))


def test_sites_of_one_file_are_compared_too():
    second = hospital(1).assign(weight=CHANGES["weight"], centre="B", ward=["c", "d"] * 75)
    frame = pd.concat([hospital(0).assign(centre="A", ward=["a", "b"] * 75), second])
    (message,) = stops(prepared(frame, 'site = "centre"')).splitlines()
    assert "'weight'" in message
    assert "the site 'B'" in message


@pytest.mark.parametrize("recode", [lambda e: e + 1, lambda e: 1 - e, lambda e: 2 * e])
def test_an_outcome_in_two_codings_stops_a_study(recode):
    second = hospital(1)
    tables = [table(hospital(0), "a.csv"), table(second.assign(event=recode(second["event"])))]
    study = study_of("positive = 1")
    data = study.data.model_copy(update={"files": ["data/a.csv", "cohort.csv"]})
    study = study.model_copy(update={"data": data})
    message = stops(prepare(study, clean(merge_tables(tables), study), []))
    assert "'event'" in message
    assert '`files = ["data/a.csv"]`' in message


@pytest.mark.parametrize("seed", range(5))
def test_files_of_different_patients_agree(seed):
    first, second = hospital(seed), hospital(seed + 20)
    sicker = second.assign(age=second["age"] + 12, crp=second["crp"] * 3, diabetes=1)
    worded = second.assign(event=np.where(second["event"], "dead", "alive"))
    assert not stops(prepared([first, sicker, second.tail(8).assign(age=50)]))
    assert not stops(prepared([first[first["event"] == 1], second[second["event"] == 0]]))
    assert not stops(prepared([first, worded], 'positive = [1, "dead"]'))


@pytest.mark.parametrize(
    ("files", "outcome", "columns"),
    [
        (["cases/audit/oversampled.csv"], "event", ["event"]),
        (["cases/audit/oversampled_rounded.csv"], "event", ["event"]),
        (["survival/heart_failure_clinical_records.csv"], "DEATH_EVENT", ["time"]),
        (["cohorts/gusto.csv.gz"], "day30", []),
        (["cohorts/support.csv.gz"], "hospdead", []),
    ],
)
def test_what_stops_public_cohorts(reference_data, files, outcome, columns):
    findings = prepared([pd.read_csv(reference_data / f) for f in files], "", outcome).findings
    assert findings.loc[findings["severity"] == "error", "column_name"].tolist() == columns


@pytest.mark.parametrize("saved", [np.round, np.floor])
@pytest.mark.parametrize("seed", range(3))
def test_appended_rows_are_found_from_three_rounded_measurements(saved, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(80, 12, (300, 3)).round()).add_prefix("x")
    frame["event"] = random.binomial(1, 0.2, 300)
    larger = saved(smote(frame, 3, seed, shuffled=False))
    assert "SMOTE" in stops(prepared(larger))
    frame.loc[180:, "event"] = 1  # cases were recruited for longer
    assert not stops(prepared(frame))


def test_a_column_named_like_a_site_is_compared_although_the_study_names_none():
    second = hospital(1).assign(weight=CHANGES["weight"], Zentrum="B")
    assert "'weight'" in stops(prepared(pd.concat([hospital(0).assign(Zentrum="A"), second])))


@pytest.mark.parametrize(
    ("name", "usual", "factor"), [("Creatinine", 1, 88.4), ("Hb (g/dL)", 13, 10), ("HbA1c", 6, 8.3)]
)
def test_two_units_in_one_column_stop_a_study(name, usual, factor):
    values = (usual * np.random.default_rng(0).lognormal(0, 0.2, 200)).round(2)
    assert not stops(prepared(patients().assign(**{name: values})))
    values[:30] *= factor
    assert "in 30: they look like different units" in stops(
        prepared(patients().assign(**{name: values}))
    )
    assert not stops(prepared(patients().assign(viral_load=values)))


@pytest.mark.parametrize(
    ("values", "rest"),
    [(["cardiac", "sepsis"], None), (["home", "morgue"], "home"), (range(9), None)],
)
def test_a_column_that_marks_only_some_events_stops_a_study(values, rest):
    frame, random = patients(400), np.random.default_rng(0)
    filled = (frame["event"] == 1) & (random.random(400) < 0.6 + 0.3 * bool(rest))
    frame["later"] = pd.Series(random.choice(values, 400)).where(filled, rest)
    assert "'later' have the same outcome" in stops(prepared(frame))
    frame["later"] = random.permutation(frame["later"])
    assert not stops(prepared(frame))


def test_celsius_beside_fahrenheit_stops_a_study():
    celsius = np.random.default_rng(0).normal(37, 0.7, 200).round(1)
    mixed = np.where(np.arange(200) < 40, celsius * 1.8 + 32, celsius)
    assert "different units" in stops(prepared(patients().assign(temp=mixed)))
    assert not stops(prepared(patients().assign(temp=celsius)))


def test_one_value_in_another_unit_is_reported():
    heights = [1.72, *np.random.default_rng(0).normal(170, 9, 199).round()]
    (finding,) = found(prepared(patients().assign(height=heights)), "impossible_values")
    assert "1 row may be in another unit: 1.72" in finding["message"]


def test_several_codes_for_missing_do_not_hide_each_other():
    pain = np.resize([*range(11), 77, 88, 99], 200)
    assert prepared(patients().assign(pain=pain)).cohort.coded_gaps == {"pain": [77, 88, 99]}


@pytest.mark.parametrize(
    ("name", "made", "leaks"),
    [
        ("discharged_to", lambda event, u: np.where(event & (u < 0.1), "Expired", "Home"), True),
        ("rhythm", lambda event, u: np.where(event & (u < 0.1), "Asystole", "Sinus"), False),
        ("cv_death", lambda event, u: (event & (u < 0.25)) * 1, True),
        ("mace", lambda event, u: (event | (u < 0.4)) * 1, True),
        ("d_dimer_high", lambda event, u: (event | (u < 0.4)) * 1, False),
        ("sbp_12m", lambda event, u: np.where(u < 0.1 + 0.7 * event, np.nan, 100 + u), True),
        ("lactate", lambda event, u: np.where(u < 0.1 + 0.7 * event, np.nan, 100 + u), False),
        ("why", lambda event, u: np.where(~event & (u < 0.6), 100 + u, np.nan), True),
    ],
)
def test_another_endpoint_or_a_later_visit_stops_a_study(name, made, leaks):
    frame = patients(400)
    frame[name] = made(frame["event"].to_numpy() == 1, np.random.default_rng(0).random(400))
    assert (f'`exclude = ["{name}"]`' in stops(prepared(frame))) == leaks
    assert not stops(prepared(frame, f'keep = "{name}"'))


def test_an_undeclared_id_in_only_each_patients_first_row_is_reported():
    frame = patients().assign(patient=[None if n % 2 else f"P{n}" for n in range(200)])
    assert "empty in 100 rows" in found(prepared(frame), "identifier")[0]["message"]


def test_repeats_in_a_class_that_holds_nearly_all_rows_are_no_oversampling():
    frame = yes_no_patients(1000, 13)
    frame["event"] = (frame.iloc[:, :3] == "yes").all(axis=1) * 1
    assert not stops(prepared(pd.concat([frame, frame[frame["event"] == 0].tail(800)])))


@pytest.mark.parametrize(
    ("saved", "sign"),
    [(lambda f: f.sample(frac=1, random_state=0), "long decimals"), (np.round, "The last")],
)
def test_copies_with_noise_stop_a_study(saved, sign):
    frame = noise()
    made = balanced_by_copies(frame).iloc[len(frame) :]
    spread = 0.2 * frame.std().mask(frame.columns == "event", 0).to_numpy()
    made += np.random.default_rng(0).normal(size=made.shape) * spread
    assert sign in stops(prepared(saved(pd.concat([frame, made]))))


def test_values_imputed_in_both_classes_are_not_made_up_rows():
    frame, random = noise(), np.random.default_rng(0)
    frame.loc[:150, ["x0", "x1"]] += random.random((151, 2))
    assert not stops(prepared(frame))


def test_a_merged_file_that_marks_only_its_events_is_refused():
    second = hospital(1).assign(event=lambda frame: frame["event"].map({1: 1}))
    with pytest.raises(InputError, match=r"1\.csv: the outcome 'event' has one value"):
        prepared([hospital(0), second])
    assert not stops(prepared([hospital(0), second.dropna()]))
