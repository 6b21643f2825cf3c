"""The IO manager: each asset's value, stored under its data version."""

from typing import Any

import dagster as dg

from heart_assets.errors import HeartError
from heart_assets.home import Home
from heart_assets.orchestration.partitions import partition_name
from heart_assets.study import Study
from heart_assets.warehouse.value_store import ABSENT, ValueStore
from heart_assets.workflow.data_steps import reason_to_stop
from heart_assets.workflow.graph import FITS, inspect_study
from heart_assets.workflow.values import Node

VERSION = "version"


class VersionedValues(dg.IOManager):
    def __init__(
        self, home: Home, nodes: dict[dg.AssetKey, Node], studies: dict[str, Study]
    ) -> None:
        self.home, self.nodes, self.studies = home, nodes, studies
        self.store = ValueStore(home.values)

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        assert context.output_metadata
        self.keep(self.nodes[context.asset_key], context.output_metadata[VERSION].value, obj)

    def keep(self, node: Node, version: str, value: Any) -> None:
        # An audit that stops a study names lines of the study file, which its version omits.
        if (node.stored or node.name in FITS) and not (
            node.name == "findings" and reason_to_stop(value)
        ):
            self.store.put(node.folder, version, value)

    def load_input(self, context: dg.InputContext) -> Any:
        """The table as last materialised. Files and the fold store are read as they are now."""
        node = self.nodes[context.asset_key]
        if node.stored or node.name in FITS:
            if (value := self.store.get(node.folder)) is ABSENT:
                raise HeartError(f"{context.asset_key.to_user_string()} has not been materialised.")
            return node.as_table(value)
        run = inspect_study(self.home, self.studies[node.study or ""])
        table = run[node.name]
        if node.stage == "models" and context.has_asset_partitions and len(table):
            keys = context.asset_partition_keys
            folds = [(fold.repeat, fold.fold) for fold in run.folds if partition_name(fold) in keys]
            return table[table.set_index(["repeat", "fold"]).index.isin(folds)]
        return table
