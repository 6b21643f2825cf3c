"""Puts the assets, jobs, sensors and schedules of all studies together."""

import re

import dagster as dg

from heart_assets.errors import HeartError, StudyError
from heart_assets.home import Home
from heart_assets.orchestration.automation import Reruns
from heart_assets.orchestration.bundled_assets import bundled_assets
from heart_assets.orchestration.metadata import plain
from heart_assets.orchestration.partitions import fold_names
from heart_assets.orchestration.resources import KEY, QUIET, STUDY_TAG, Options, work_resource
from heart_assets.orchestration.study_assets import StudyAssets
from heart_assets.study import Study, load_study
from heart_assets.warehouse.sql_files import load_project
from heart_assets.workflow.catalog import require_own_name, study_files


def all_definitions(home: Home) -> dg.Definitions:
    """A broken study file becomes one asset that says what is wrong, beside the sound studies."""
    bundled = _bundled_or_broken()
    parts, studies = [], {}
    for name, path in study_files(home).items():
        try:
            require_own_name(home, path)
            study = load_study(path)
            parts.append(study_definitions(home, study, bundled))
            studies[name] = study
        except HeartError as error:
            parts.append(dg.Definitions(assets=[_broken(name, str(error))]))
    return dg.Definitions.merge(_shared(home, studies, bundled, Options()), *parts)


def one_study_definitions(home: Home, study: Study, options: Options) -> dg.Definitions:
    bundled = bundled_assets(load_project()) if _uses_bundled(study) else []
    shared = _shared(home, {study.name: study}, bundled, options)
    return dg.Definitions.merge(shared, study_definitions(home, study, bundled))


def study_definitions(
    home: Home, study: Study, bundled: list[dg.AssetsDefinition]
) -> dg.Definitions:
    upstream = [asset.key for asset in bundled] if _uses_bundled(study) else []
    if study.data.dataset and dg.AssetKey(study.data.dataset) not in upstream:
        raise StudyError(
            f"{study.locate('data', 'dataset')}: data.dataset: no bundled table is called "
            f"{study.data.dataset!r}."
        )
    try:
        built = StudyAssets(study, dg.StaticPartitionsDefinition(fold_names(study)))
        models = {built.keys.model(plan.name) for plan in built.plans}
        tags = {STUDY_TAG: study.name}
        job = dg.define_asset_job(
            built.keys.job,
            [*upstream, *built.assets],
            description=plain(study.description) or "The whole study.",
            tags=tags,
            config=QUIET,
        )
        results_job = dg.define_asset_job(
            f"update_{study.name}",
            [*upstream, *(key for key in built.assets if key not in models)],
            description="Brings the results up to date with the folds that are stored.",
            tags=tags,
            config=QUIET,
        )
        reruns = Reruns(home, built, upstream)
    except dg.DagsterInvalidDefinitionError as error:
        raise StudyError(f"{study.path}: {error}") from None
    return dg.Definitions(
        assets=built.assets.values(),
        jobs=[job, results_job],
        sensors=[reruns.sensor(job, results_job)],
        schedules=[reruns.schedule(job)],
    )


def _uses_bundled(study: Study) -> bool:
    return bool(study.data.dataset or study.replication.paper)


def _shared(
    home: Home, studies: dict[str, Study], bundled: list[dg.AssetsDefinition], options: Options
) -> dg.Definitions:
    return dg.Definitions(
        assets=bundled,
        # Assets pass nothing to each other through Dagster.
        resources={KEY: work_resource(home, studies, options), "io_manager": dg.mem_io_manager},
        executor=dg.in_process_executor,
    )


def _bundled_or_broken() -> list[dg.AssetsDefinition]:
    try:
        return bundled_assets(load_project())
    except HeartError as error:
        return [_broken("dbt_like_sql", str(error))]


def _broken(name: str, message: str) -> dg.AssetsDefinition:
    safe = re.sub(r"[^A-Za-z0-9_]", lambda found: f"_{ord(found[0]):x}", name)

    @dg.asset(key=["broken", f"{safe}_error"], group_name="broken", description=plain(message))
    def broken() -> None:
        raise dg.Failure(message)

    return broken
