"""Dagster's record of each asset, set against the versions that the files now give."""

from collections.abc import Collection, Iterable, Mapping

import dagster as dg

from heart_assets.workflow.graph import FITS, MODEL_PREFIX, fit_tasks
from heart_assets.workflow.study_run import StudyRun
from heart_assets.workflow.values import Node, Values

DATA_VERSION = "dagster/data_version"


def key_of(node: Node) -> dg.AssetKey:
    return dg.AssetKey(node.path)


def recorded_tags(
    instance: dg.DagsterInstance, keys: Iterable[dg.AssetKey]
) -> dict[dg.AssetKey, Mapping[str, str]]:
    """Of each asset's latest materialisation, if it has one."""
    events = instance.get_latest_materialization_events(list(keys)).items()
    found = {key: event and event.asset_materialization for key, event in events}
    return {key: each.tags or {} for key, each in found.items() if each}


def version_tags(run: Values, node: Node) -> dict[str, str]:
    """What Dagster records with a materialisation, to tell later whether it is out of date."""
    tags = {
        "dagster/code_version": run.graph.version(node.name),
        DATA_VERSION: run.version(node.name),
    }
    for need in node.needs:
        name = key_of(run.graph[need]).to_user_string()
        tags[f"dagster/input_data_version/{name}"] = run.version(need)
        tags[f"dagster/input_event_pointer/{name}"] = "NULL"
    return tags


def is_current(run: Values, node: Node, recorded: Mapping[str, str]) -> bool:
    # Dagster's version of a partitioned input is a hash of its own over the partitions.
    return all(
        recorded.get(tag) == value
        for tag, value in version_tags(run, node).items()
        if "/input_event_pointer/" not in tag
        and not (node.name == "predictions" and "/input_" in tag)
    )


def retire_folds(instance: dg.DagsterInstance, versions: Mapping[dg.AssetKey, str]) -> None:
    """Makes folds of other data or settings show as missing. Dagster would keep them green."""
    recorded = recorded_tags(instance, versions)
    if outdated := [key for key in recorded if recorded[key].get(DATA_VERSION) != versions[key]]:
        instance.wipe_assets(outdated)


def due_assets(
    instance: dg.DagsterInstance, run: StudyRun, left_out: Collection[str]
) -> list[dg.AssetKey]:
    """What a run must materialise to publish the study as it now is, but for some models."""
    skipped = {MODEL_PREFIX + name for name in left_out}
    nodes = [node for node in run.graph.values() if node.name not in skipped]
    if not (run.is_stored("findings") and run.is_stored("folds")):
        return list(map(key_of, nodes))
    recorded, due, unfitted = recorded_tags(instance, map(key_of, nodes)), [], set[str]()
    for node in nodes:
        key = key_of(node)
        if node.stage == "models" and not (
            run.fits.is_complete(node.name.removeprefix(MODEL_PREFIX))
            and len(instance.get_materialized_partitions(key)) >= len(run.folds)
        ):
            unfitted.add(node.name)
        if (
            unfitted & {node.name, *run.graph.upstream[node.name]}
            or not is_current(run, node, recorded.get(key, {}))
            or (node.stored and not run.is_stored(node.name))
            or (node.name in FITS and run.session.fitter.outstanding(fit_tasks(run, node.name)))
        ):
            due.append(key)
    return due
