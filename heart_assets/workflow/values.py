"""A graph of assets, each with a version that hashes all that its value is made from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import pyarrow as pa

from heart_assets.tables import Table
from heart_assets.warehouse.disk import digest
from heart_assets.warehouse.value_store import ABSENT, ValueStore
from heart_assets.workflow.session import Session


@dataclass(frozen=True)
class Node:
    name: str
    stage: str
    description: str
    needs: tuple[str, ...]
    make: Callable[[Any], Any]  # given the run
    study: str | None = None  # None for a bundled table, which all studies share
    table: Table | None = None
    as_table: Callable[[Any], Any] = lambda value: value
    # False where the value is another's file: the user's own, or one in the fold store.
    stored: bool = True
    made_from: Any = None  # plain data: settings, checksums, code
    # Settings that few assets read. One that ignores a setting does so for all upstream of it.
    reads: Mapping[str, Any] = field(default_factory=dict)
    ignores: tuple[str, ...] = ()
    found_in_run: Callable[[Any], Any] | None = None  # what only a run knows, such as its id

    @property
    def path(self) -> tuple[str, ...]:
        return (self.study, self.name) if self.study else (self.name,)

    @property
    def folder(self) -> str:
        return f"{self.study or '.bundled'}/{self.name}"


class Graph(dict[str, Node]):
    """By name. Each node follows those that it needs."""

    def __init__(self, *nodes: Node) -> None:
        super().__init__({node.name: node for node in nodes})
        self.upstream: dict[str, set[str]] = {}
        for node in nodes:
            self.upstream[node.name] = set(node.needs).union(
                *map(self.upstream.__getitem__, node.needs)
            )
        self._versions: dict[Any, str] = {}

    def version(self, name: str, run: object = None, ignored: frozenset[str] = frozenset()) -> str:
        """Without a run, what the files alone settle: Dagster's code version."""
        node = self[name]
        ignored = ignored.union(node.ignores)
        if (key := (name, run is None, ignored)) not in self._versions:
            self._versions[key] = digest(
                name,
                node.made_from,
                {setting: value for setting, value in node.reads.items() if setting not in ignored},
                node.found_in_run(run) if node.found_in_run and run is not None else None,
                [self.version(need, run, ignored) for need in node.needs],
            )
        return self._versions[key]


class Values:
    """One run's view of a graph. A value is only ever read under its present version."""

    def __init__(self, graph: Graph, session: Session) -> None:
        self.graph, self.session = graph, session
        self.store = ValueStore(session.home.values)
        self.computed: set[str] = set()
        self._values: dict[str, Any] = {}
        self._making: list[str] = []

    def version(self, name: str) -> str:
        return self.graph.version(name, self)

    def is_stored(self, name: str) -> bool:
        return self.store.find(self.graph[name].folder, self.version(name)) is not None

    def adopt(self, other: "Values") -> None:
        """Takes over the data that `other` has read, so that no file is audited twice."""
        for name in other._values.keys() & self.graph.keys():
            if self.graph[name].stage == "data" and other.version(name) == self.version(name):
                self._values[name] = other._values[name]
                self.computed |= {name} & other.computed
        other._values.clear()

    def value(self, name: str) -> Any:
        # An input that the graph lacks would be missing from the version too.
        for reader in self._making[-1:]:
            assert name in self.graph.upstream[reader], f"{reader} does not declare {name}"
        if name not in self._values:
            node = self.graph[name]
            value = self.store.get(node.folder, self.version(name)) if node.stored else ABSENT
            self._values[name] = self._make(node) if value is ABSENT else value
        return self._values[name]

    def _make(self, node: Node) -> Any:
        self._making.append(node.name)
        try:
            value = node.make(self)
        finally:
            self._making.pop()
        self.computed.add(node.name)
        if node.stored and isinstance(value, pd.DataFrame):
            return pa.Table.from_pandas(value).to_pandas()  # with the types that it has when stored
        return value
