from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.metrics import average_precision_score, recall_score, roc_auc_score

from heart_assets.science.cohort import Sample
from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.tables import RECORDED
from heart_assets.workflow.outputs import RESULTS
from heart_assets_tests.results.studies import (
    SCHEMES,
    full_tables,
    make_cohort,
    make_study,
    noisy_risks,
    tables_for,
)

pytestmark = pytest.mark.filterwarnings("error")
COHORT, LOG_ODDS = make_cohort(sites=4)


def trial(risks, scheme="repeated_folds", comparators=(), cohort=COHORT, **settings):
    data = 'site = "site"\ndate = "day"'
    study = make_study(data, f'scheme = "{scheme}"\nrepeats = 2', **settings)
    return tables_for(study, cohort, risks, comparators)


def row(table, **key):
    (found,) = table[(table[list(key)] == pd.Series(key)).all(axis=1)].itertuples()
    return found


def verdict(tables):
    return next(tables["verdicts"].itertuples())


class Recording(dict):
    def __init__(self, tables):
        self.tables = tables

    def __missing__(self, name):
        return self.setdefault(name, self.tables[name])


def test_each_result_reads_only_what_it_declares_and_what_came_before():
    nested = (
        '[models]\nnames = ["a", "b"]\na = {learner = "elastic_net", without = ["age"]}\n'
        'b = {learner = "elastic_net"}\n'
    )
    tables = full_tables("leave_one_site_out", paper="nested_comparison", models=nested)
    known = {table.name for table in RECORDED}
    for result in RESULTS:
        assert set(result.needs) <= known
        assert result.table.name not in known
        known.add(result.table.name)
        if result.applies(tables.evidence.study):
            read = Recording(tables)
            frame = result.compute(Evidence(tables.evidence.study, tables.evidence.cohort, read))
            assert set(read) <= set(result.needs), result.table.name
            assert list(frame) == list(result.table.columns)
            assert len(frame), result.table.name


def test_metrics_are_means_of_the_folds_whatever_the_order_of_the_rows():
    tables = trial(noisy_risks(LOG_ODDS, {"a": 0.5, "b": 2}))
    tables["predictions"] = predictions = tables["predictions"].sample(frac=1, random_state=0)
    own = predictions[predictions["model"] == "b"].groupby(["repeat", "fold"])
    expected = np.array([roc_auc_score(fold["outcome"], fold["risk"]) for _, fold in own])
    folds = tables["fold_metrics"].query("model == 'b' and metric == 'roc_auc'")
    assert folds["value"].to_numpy() == pytest.approx(expected)
    found = row(tables["metrics"], model="b", metric="roc_auc")
    assert (found.mean, found.sd) == pytest.approx((expected.mean(), expected.std(ddof=1)))


def test_the_papers_tests_agree_with_scipy():
    tables = trial(noisy_risks(LOG_ODDS, {"a": 0.5, "b": 1, "c": 3}))
    folds = tables["fold_metrics"].query("metric == 'pr_auc'")
    a, b, c = (folds.loc[folds["model"] == model, "value"].to_numpy() for model in "abc")
    tests = tables["comparisons"].query("metric == 'pr_auc'")
    assert row(tests, test="friedman").p_value == pytest.approx(stats.friedmanchisquare(a, b, c)[1])
    found = row(tests, test="wilcoxon", model_a="a", model_b="c")
    assert found.p_value == pytest.approx(stats.wilcoxon(a, c).pvalue)
    assert set(tables["comparisons"]["test"]) == {
        "corrected_t",
        "widened_t",
        "friedman",
        "wilcoxon",
        "mcnemar",
        "delong",
    }


@pytest.mark.parametrize(
    ("scheme", "test"),
    [*zip(SCHEMES, ("widened_t", "delong_t", "site_t", "period_t"), strict=True)],
)
def test_each_scheme_has_its_own_inference(scheme, test):
    tables = trial(noisy_risks(LOG_ODDS, {"a": 0.5, "b": 1}), scheme)
    assert row(tables["comparisons"], metric="roc_auc", decides=True).test == test
    metrics = tables["metrics"]
    assert ((metrics["ci_low"] < metrics["mean"]) & (metrics["mean"] < metrics["ci_high"])).all()


@pytest.mark.parametrize("scheme", SCHEMES)
def test_hard_cases_give_a_value_or_a_reason(scheme):
    outcome, fair = COHORT.sample.outcome, expit(LOG_ODDS)
    risks = {
        "fair": fair,
        "twin": fair,
        "constant": np.full(len(fair), 0.3),
        "never": np.zeros(len(fair)),
        "certain": fair.round(),
        "perfect": outcome.astype(float),
    }
    tables = trial(risks, scheme)
    for result in RESULTS:
        frame = tables[result.table.name]
        for column in {"ci_low", "p_value"} & set(frame) if "note" in frame else ():
            if column == "p_value" or "p_value" not in frame:
                assert frame.loc[frame[column].isna(), "note"].notna().all(), result.table.name
    twins = tables["comparisons"].query("model_a == 'fair' and model_b == 'twin'")
    assert (twins["p_value"] == 1).all()
    assert row(twins, metric="roc_auc", decides=True).conclusion == "equivalent"
    perfect = row(tables["metrics"], model="perfect", metric="roc_auc")
    assert 0.8 < perfect.ci_low < perfect.mean == perfect.ci_high == 1
    slope = row(tables["metrics"], model="perfect", metric="calibration_slope")
    assert np.isnan(slope.mean)
    assert slope.undefined_folds == len(tables.evidence.folds)
    assert "nan" not in verdict(tables).verdict


def test_a_subgroup_and_a_site_without_events():
    healthy = (COHORT.sample.outcome == 0) & (np.arange(300) < 60)
    cohort = replace(
        COHORT,
        site=np.where(healthy, "healthy", COHORT.site),
        subgroups=pd.DataFrame({"ward": np.where(healthy, "healthy", None)}),
    )
    tables = trial({"a": expit(LOG_ODDS)}, "leave_one_site_out", cohort=cohort)
    for name, key in (("subgroup_metrics", "level"), ("site_metrics", "site")):
        auc = row(tables[name], metric="roc_auc", **{key: "healthy"})
        assert (auc.events, auc.note) == (0, "Undefined: only one outcome occurs.")
        assert row(tables[name], metric="specificity", **{key: "healthy"}).value > 0.5
    assert set(tables["subgroup_metrics"]["level"]) == {"healthy", "(missing)"}
    assert row(tables["site_summaries"], metric="roc_auc").sites == 4


def test_bands_start_at_their_cut_points():
    tables = trial({"a": expit(LOG_ODDS)}, evaluation="bands = {age = [50, 60]}")
    bands = tables["subgroup_metrics"].query("subgroup == 'age' and metric == 'brier'")
    age = COHORT.subgroups["age"]
    assert dict(zip(bands["level"], bands["patients"], strict=True)) == {
        "under 50": (age < 50).sum(),
        "50 to under 60": age.between(50, 59).sum(),
        "60 or more": (age >= 60).sum(),
    }


def test_one_model_has_no_comparisons():
    tables = trial({"a": expit(LOG_ODDS)})
    assert tables["comparisons"].empty
    assert "the only model" in verdict(tables).headline
    assert tables["winner_correction"]["optimism"].item() == 0


def test_the_simplest_equivalent_model_is_recommended():
    cohort, log_odds = make_cohort(3000)
    risks = noisy_risks(log_odds, {"crude": 2, "simple": 0.2, "complex": 0})
    found = verdict(trial(risks, cohort=cohort))
    assert (found.recommended_model, found.leading_model) == ("simple", "complex")
    assert "crude is worse" in found.verdict
    assert "equivalent to the leader within a margin of 0.02" in found.verdict
    assert "well calibrated" in found.verdict


def test_too_few_patients_is_not_equivalence():
    tables = trial(noisy_risks(LOG_ODDS, {"simple": 0.9, "complex": 0.6}), "holdout")
    assert set(tables["ranking"]["standing"]) == {"leader", "inconclusive"}
    assert "too few patients" in verdict(tables).verdict


def test_a_wide_gap_that_two_sites_cannot_prove_is_not_hidden():
    cohort, log_odds = make_cohort(sites=2)
    risks = noisy_risks(log_odds, {"simple": 1.5, "complex": 0})
    found = verdict(trial(risks, "leave_one_site_out", cohort=cohort))
    assert "The data do not settle the choice" in found.headline


def test_a_model_that_trails_far_without_proof_is_named():
    cohort, log_odds = make_cohort(sites=2)
    risks = noisy_risks(log_odds, {"simple": 0, "erratic": 1.5})
    found = verdict(trial(risks, "leave_one_site_out", cohort=cohort))
    assert "no proof of a tie: erratic scores 0.0" in found.verdict


def test_noise_is_not_recommended_and_its_winner_is_corrected():
    tables = trial(noisy_risks(np.zeros(300), dict.fromkeys("abcdefghijkl", 1)))
    assert not verdict(tables).beats_chance
    assert "none should be used" in verdict(tables).headline
    winner = next(tables["winner_correction"].itertuples())
    assert winner.corrected < winner.apparent - 0.02
    assert winner.ci_low < 0.5 < winner.ci_high
    assert tables["model_wins"].iloc[:, 1:].sum().to_list() == pytest.approx([1, 1])


def test_a_better_comparator_is_named_but_never_recommended():
    tables = trial(noisy_risks(LOG_ODDS, {"old": 0, "new": 3}), comparators=["old"])
    found = verdict(tables)
    assert found.recommended_model == "new"
    assert found.headline.startswith("Keep the existing score “old”")
    assert "is higher than that of new" in found.verdict
    assert "mcnemar" in set(tables["comparisons"]["test"])


@pytest.mark.parametrize(
    ("shift", "scale", "words"),
    [(1.5, 1, "too high"), (-1.5, 1, "too low"), (0, 3, "too extreme"), (0, 0.3, "too close")],
)
def test_miscalibration_is_named(shift, scale, words):
    assert words in verdict(trial({"a": expit(shift + scale * LOG_ODDS)})).verdict


def test_opposite_errors_at_two_sites_do_not_cancel():
    cohort, log_odds = make_cohort(1000, sites=2)
    risk = expit(log_odds + np.where(cohort.site == "site 0", 1.2, -0.7))
    found = verdict(trial({"a": risk}, "leave_one_site_out", cohort=cohort))
    assert "wrong at 2 of 2 sites" in found.verdict


@pytest.mark.parametrize("scheme", SCHEMES)
def test_sensitivity_differences_are_paired(scheme):
    tables = trial({"a": expit(LOG_ODDS)}, scheme)
    main = tables["predictions"]
    tables["sensitivity_predictions"] = pd.concat(
        [
            main.assign(analysis="weighted", risk=np.sqrt(main["risk"])),
            pd.concat([main, main]).assign(analysis="with_copies"),
        ]
    )
    table = tables["sensitivity_analyses"]
    copies = table.query("analysis == 'with_copies'")
    assert copies[["difference", "ci_low", "ci_high"]].to_numpy() == pytest.approx(0, abs=1e-9)
    assert row(table, analysis="weighted", metric="roc_auc").p_value == 1
    assert row(table, analysis="weighted", metric="observed_expected").ci_high < 0


def test_disease_metrics_swap_the_classes_and_keep_the_calls():
    replication = '[replication]\npaper = "nested_comparison"\nas_published = true'
    tables = trial({"a": expit(LOG_ODDS).round(1)}, more=replication)
    folds = [fold for _, fold in tables["predictions"].groupby(["repeat", "fold"])]
    expected = {
        "pr_auc": [average_precision_score(1 - f["outcome"], 1 - f["risk"]) for f in folds],
        "sensitivity": [recall_score(1 - f["outcome"], f["risk"] < 0.5) for f in folds],
    }
    for name, values in expected.items():
        assert row(tables["disease_metrics"], metric=name).mean == pytest.approx(np.mean(values))


def test_external_rows_are_matched_by_row_and_counted_by_patient():
    tables = full_tables("holdout")
    own = tables["external_predictions"].query("model == 'b'")
    found = row(tables["external_metrics"], model="b", metric="roc_auc")
    assert found.value == pytest.approx(roc_auc_score(own["outcome"], own["risk"]))
    assert found.patients == own["patient"].nunique() < len(own)


def test_the_cohort_is_described_as_pandas_describes_it():
    tables, sample = trial({"a": expit(LOG_ODDS)}), COHORT.sample
    events = sample.predictors[sample.outcome == 1]
    summary = tables["cohort_summary"].query("outcome_group == 'event'")
    assert row(summary, predictor="marker").median == events["marker"].median()
    assert row(summary, level="male").share == pytest.approx((events["sex"] == "male").mean())
    assert row(tables["missing_values"], predictor="marker").missing == 18
    counted = tables["histograms"].groupby("predictor")["event"].sum()
    assert counted.to_dict() == events.count().to_dict()
    found = row(tables["correlations"], column_a="marker", with_outcome=True).correlation
    assert found == pytest.approx(sample.predictors["marker"].corr(pd.Series(sample.outcome)))


def test_rileys_criteria_count_patients():
    sample = COHORT.sample
    paired = Sample(sample.predictors, sample.categorical, sample.outcome, np.arange(300) // 2)
    sizes = trial({"a": expit(LOG_ODDS)}, cohort=replace(COHORT, sample=paired))["sample_size"]
    assert set(zip(sizes["patients"], sizes["parameters"], strict=True)) == {(150, 3)}


@pytest.mark.parametrize("seed", range(3))
def test_one_repeat_gives_no_narrower_interval_than_the_bootstrap(seed):
    study = make_study(validation=f"repeats = 1\nseed = {seed}")
    tables = tables_for(study, COHORT, noisy_risks(LOG_ODDS, {"good": 0.3, "poor": 2}, seed))
    folds, pooled = (
        tables[name].set_index(["model", "metric"]).eval("ci_high - ci_low")
        for name in ("metrics", "pooled_metrics")
    )
    assert len(pooled) > 10
    assert (folds[pooled.index] >= pooled).all()


def test_a_period_with_no_event_has_the_exact_poisson_bound():
    study = make_study('date = "day"', 'scheme = "temporal"\nfolds = 3')
    sample = replace(COHORT.sample, outcome=COHORT.sample.outcome * (np.arange(300) < 225))
    tables = tables_for(study, replace(COHORT, sample=sample), {"a": expit(LOG_ODDS)})
    last = tables["period_metrics"].query("metric == 'observed_expected'").iloc[-1]
    assert stats.poisson.pmf(0, last["ci_high"] * expit(LOG_ODDS[225:]).sum()) == pytest.approx(
        0.025
    )
