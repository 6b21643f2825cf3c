"""One asset for each model of a study, partitioned by its outer folds."""

from typing import Any

import dagster as dg
from sklearn.metrics import roc_auc_score

from heart_assets.orchestration.resources import Work
from heart_assets.orchestration.study_keys import StudyKeys
from heart_assets.science.fitting.plan import ModelPlan
from heart_assets.workflow.publication import reserve_folds


def model_asset(
    keys: StudyKeys, plan: ModelPlan, partitions: dg.StaticPartitionsDefinition
) -> dg.AssetsDefinition:
    study = keys.study.name
    search = f", chosen among {len(plan.candidates):,} settings" if plan.searches else ""

    @dg.asset(
        key=keys.model(plan.name),
        deps=[keys.asset("folds")],
        partitions_def=partitions,
        **keys.definition("models", f"{plan.label}{search}. Partition r0f1 is repeat 0, fold 1."),
    )
    def model(context: dg.AssetExecutionContext) -> None:
        work: Work = context.resources.heart
        with work.explained(study):
            run, folds = work.run(study), set(context.partition_keys)
            publishes = keys.selected(context, "warehouse")
            if study not in work.announced:
                work.announced.add(study)
                reserve_folds(run)
                names = [
                    name for name in run.fits.models if keys.selected(context, f"model_{name}")
                ]
                run.fits.announce(names, folds, rest=publishes)
            for fold, fitted in run.fits.fit(plan.name, folds).items():
                context.add_asset_metadata(_fold_metadata(fitted), partition_key=fold)
            if not publishes:
                # The study's sensor sees this, and brings the results up to date.
                work.session.home.unpublished_marker(study).touch()

    return model


def _fold_metadata(fitted: dict[str, Any]) -> dict[str, Any]:
    outcome = fitted["outcome"]
    defined = outcome.min() != outcome.max()
    return {
        "roc_auc": float(roc_auc_score(outcome, fitted["risk"])) if defined else None,
        "settings": dg.MetadataValue.json(fitted["params"]),
        "dagster/partition_row_count": len(outcome),
        "taken from the fold store": fitted["reused"],
    }
