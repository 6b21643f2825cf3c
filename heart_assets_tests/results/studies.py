"""Small studies with made-up risks, so that results can be tested without fitting anything."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from heart_assets.science.cohort import Cohort, Sample
from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.schemes.registry import outer_folds
from heart_assets.study import parse_study
from heart_assets.tables import RECORDED
from heart_assets.workflow.outputs import FIGURES, RESULTS, render_figure, write_report

SCHEMES = ("repeated_folds", "holdout", "leave_one_site_out", "temporal")
RESULT_BY_NAME = {result.table.name: result for result in RESULTS}


class LazyTables(dict):
    """Computes a result when it is first read."""

    def __missing__(self, name):
        result = RESULT_BY_NAME[name]
        if result.applies(self.evidence.study):
            self[name] = result.compute(self.evidence)
        else:
            self[name] = pd.DataFrame(columns=list(result.table.columns))
        return self[name]


def make_study(data="", validation="", evaluation="", more=""):
    text = (
        f'[data]\nfiles = ["cohort.csv"]\noutcome = "died"\n{data}\n'
        f"[validation]\n{validation}\n[evaluation]\nbootstrap = 200\n{evaluation}\n{more}"
    )
    return parse_study(text, Path("trial.toml"))


def make_cohort(rows=300, seed=0, sites=0):
    """A cohort, and each row's true log odds."""
    random = np.random.default_rng(seed)
    predictors = pd.DataFrame(
        {
            "age": random.normal(55, 9, rows).round(),
            "marker": random.normal(size=rows),
            "sex": pd.array(random.choice(["female", "male"], rows), dtype="str"),
        }
    )
    log_odds = ((predictors["age"] - 57) / 9 + 1.3 * predictors["marker"]).to_numpy()
    outcome = (random.random(rows) < expit(log_odds)).astype(int)
    predictors.loc[::17, "marker"] = np.nan
    site = np.array([f"site {row % sites}" for row in range(rows)]) if sites else None
    sample = Sample(predictors, ("sex",), outcome)
    date = np.datetime64("2020-01-01") + np.arange(rows) * 3
    return Cohort(sample, site, subgroups=predictors[["sex", "age"]], date=date), log_odds


def noisy_risks(log_odds, noise, seed=1):
    """One model for each level of noise, from the simplest."""
    random = np.random.default_rng(seed)
    return {
        name: expit(log_odds + level * random.normal(size=len(log_odds)))
        for name, level in noise.items()
    }


def tables_for(study, cohort, risks, comparators=(), folds=None, **recorded):
    """`risks` has one for each row, or one for each repeat and row. Earlier models are simpler."""
    folds = folds or outer_folds(cohort, study)
    rows = np.concatenate([fold.test for fold in folds]).astype(np.int32)
    repeat, fold = (
        np.concatenate([np.full(len(each.test), getattr(each, key), np.int32) for each in folds])
        for key in ("repeat", "fold")
    )
    shape = (repeat.max() + 1, len(cohort.sample))
    shared = {"repeat": repeat, "fold": fold, "row_id": rows}
    shared["outcome"] = cohort.sample.outcome[rows].astype(np.int32)
    tables = LazyTables(
        {table.name: pd.DataFrame(columns=list(table.columns)) for table in RECORDED}
    )
    tables["predictions"] = pd.DataFrame(
        {
            "model": pd.Categorical(list(risks)).repeat(len(rows)),
            **{name: np.tile(values, len(risks)) for name, values in shared.items()},
            "risk": np.concatenate(
                [np.broadcast_to(risk, shape)[repeat, rows] for risk in risks.values()]
            ),
        },
        copy=False,
    )
    tables["models"] = pd.DataFrame(
        {
            "model": name,
            "label": name,
            "learner": "comparator" if name in comparators else name,
            "complexity": place,
            "tuning": None if name in comparators else "grid",
            "candidates": 2,
            "grid": json.dumps([{"C": [0.1, 1]}]),
            "complete": True,
            "note": None,
        }
        for place, name in enumerate(risks)
    )
    tables.update(recorded)
    tables.evidence = Evidence(study, cohort, tables)
    return tables


def full_tables(scheme, paper=None, name="marker", models=""):
    """A study with every recorded table. `name` stands wherever a user's text can."""
    replication = f'[replication]\npaper = "{paper}"\nas_published = true' if paper else ""
    data = 'site = "site"\ndate = "day"\nexternal = "later.csv"'
    study = make_study(data, f'scheme = "{scheme}"\nrepeats = 2', more=models + replication)
    cohort, log_odds = make_cohort(sites=3)
    predictors = cohort.sample.predictors.rename(columns={"marker": name})
    predictors["sex"] = predictors["sex"].replace("male", name)
    cohort = replace(
        cohort,
        sample=replace(cohort.sample, predictors=predictors),
        site=np.where(cohort.site == "site 0", name, cohort.site),
        subgroups=predictors[["sex", name]],
    )
    cohort = replace(cohort, external={name: cohort.sample.take(np.arange(100))})
    first = "extra_trees_grid" if paper == "tuned_ensembles" else "a"
    risks = noisy_risks(log_odds, {first: 0.5, "b": 0.3, name: 2})
    tables = tables_for(study, cohort, risks, [name])
    predictions = tables["predictions"]
    refits = predictions[predictions["model"] != name]
    fits = refits[["model", "repeat", "fold"]].drop_duplicates()
    random = np.random.default_rng(0)

    def for_each_fit(**columns):
        return fits.merge(pd.DataFrame(columns), how="cross")

    def record(table, *rows):
        tables[table] = pd.DataFrame(rows, columns=tables[table].columns[: len(rows[0])]).reindex(
            columns=tables[table].columns
        )

    tables["tuning"] = for_each_fit(
        params=['{"max_depth": 15}', '{"max_depth": null}'], inner_score=0.8, selected=[True, False]
    )
    tables["fold_importance"] = for_each_fit(predictor=list(predictors)).assign(
        importance=lambda frame: random.normal(0.02, 0.01, len(frame))
    )
    tables["fold_kept"] = for_each_fit(predictor=list(predictors), kept=[True, False, True])
    tables["learning_curves"] = for_each_fit(
        initialisation=0, epoch=range(3), loss=[0.7, 0.5, 0.4], validation_loss=[0.7, 0.6, 0.6]
    )
    tables["sensitivity_predictions"] = refits.assign(
        analysis="weighted", risk=refits["risk"] ** 0.8
    )
    tables["external_predictions"] = (
        predictions[predictions["repeat"] == 0]
        .assign(file=name, patient=lambda frame: frame["row_id"] // 3)
        .sample(frac=1, random_state=0)
    )
    refitted = pd.MultiIndex.from_product([range(4), range(300)], names=["sample", "row_id"])
    tables["bootstrap_predictions"] = refitted.to_frame(index=False).assign(
        model=first, tuned=True, risk=expit(np.tile(log_odds, 4) + random.normal(0, 0.1, 1200))
    )
    kind = "inverted_label" if paper else "outliers"
    record("findings", (kind, "warning", f"About {name}.", name, 3, name, "Kept."))
    record("cohort_columns", (name, "numeric", name))
    record("cohort_flow", (0, f"Rows read from {name}", 0, 300))
    record("final_models", (first, '{"C": 1}', "model.bin"))
    record(
        "equations",
        (first, None, None, -1.0, None, None, "intercept", np.nan),
        (first, "sex", name, 0.5, 1.65, name, "level", np.nan),
    )
    record("odds_ratios", (first, name, name, np.nan, name, 1.65, 1.1, 2.5))
    record("effects", *((first, name, None, at, "0", 2.0**at, 1.5**at, 3.0**at) for at in range(3)))
    record("leak_steps", *((step, f"Step {step}", 300, 0, 0.9 - step / 10) for step in range(2)))
    record("provenance", ("data", name, "ab" * 32), ("library", "numpy", "2.4.6"))
    record(
        "run_history",
        ("one", pd.Timestamp("2026-01-01"), "{}", "the first run", 290, "b", "roc_auc", 0.75),
        ("two", pd.Timestamp("2026-02-01"), "{}", f"{name} changed", 300, "b", "roc_auc", 0.8),
    )
    return tables


def publish(directory, tables, figures=True):
    study = tables.evidence.study
    drawn = {
        spec.name: render_figure(spec.name, study, {name: tables[name] for name in spec.needs})
        for spec in FIGURES
        if figures and spec.applies(study)
    }
    write_report(directory, study, tables, {name: each for name, each in drawn.items() if each})
    return directory / "index.html"
