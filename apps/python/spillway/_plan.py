"""Plans: a dataset of the engine's, and the Python steps that are yet to be applied to it.

Steps gather until something has to be stored. Then they become one function of the engine's,
so elements pass from step to step as live objects.
"""

import enum
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ._engine import Engine
from ._native import Dataset
from ._steps import Function, Scope, Step
from ._task import PAIRS, Program, Sink

LONGEST_LINEAGE = 100


class Reading(enum.IntEnum):
    """What elements the extension makes of a dataset. As `enum reading` there."""

    VALUES = 0
    PAIRS = enum.auto()
    NUMBERS = enum.auto()
    LINES = enum.auto()
    FILES = enum.auto()
    ZIPPED = enum.auto()
    CROSSED = enum.auto()
    COMBINED = enum.auto()
    GROUPS = enum.auto()
    COGROUPS = enum.auto()
    INNER_JOIN = enum.auto()
    LEFT_JOIN = enum.auto()
    RIGHT_JOIN = enum.auto()
    FULL_JOIN = enum.auto()
    UNMATCHED = enum.auto()


@dataclass
class Source:
    reading: Reading
    dataset: Dataset
    # 0 leaves the number to the size of the files, but no less than `least_partitions`.
    partitions: int
    lineage: tuple[str, ...]
    other: Dataset | None = None
    merge: Function | None = None
    least_partitions: int = 1
    # The dataset does not have those partitions until it is split, which may cost a pass.
    unsplit: bool = False
    # Its records are pairs, which the engine has partitioned by key in the default way.
    hashed: bool = False
    # Its partitions are the user's way to share out work, so each is a task.
    task_per_partition: bool = False

    @functools.cached_property
    def partition_count(self) -> int:
        return self.partitions or max(self.dataset.partitions(), self.least_partitions)

    @functools.cached_property
    def exact(self) -> Dataset:
        return self.dataset.split(self.partition_count) if self.unsplit else self.dataset


@dataclass
class Plan:
    engine: Engine
    source: Source
    steps: tuple[Step, ...] = ()
    # Keeps what keyed() makes, for a plan that is cached as the groups of its shuffle.
    keeps_keyed: bool = False
    _keyed: Dataset | None = field(default=None, init=False)

    def then(self, step: Step) -> "Plan":
        return Plan(self.engine, self.source, (*self.steps, step))

    def derive(
        self, name: str, reading: Reading, dataset: Dataset, partitions: int, **details: Any
    ) -> "Plan":
        lineage = (name, *self.lineage)[:LONGEST_LINEAGE]
        return Plan(self.engine, Source(reading, dataset, partitions, lineage, **details))

    @property
    def lineage(self) -> tuple[str, ...]:
        if not self.steps:
            return self.source.lineage
        names = ", ".join(step.apply.__name__ for step in self.steps)
        return (f"PythonRDD: {names}", *self.source.lineage)

    @property
    def partitions(self) -> int:
        with self.engine.lock:
            return self.source.partition_count

    @property
    def hashed(self) -> bool:
        return self.source.hashed and all(step.keeps_keys for step in self.steps)

    def write(self, sink: Sink, *, exact: bool = False, keeps_keys: bool = False) -> Dataset:
        """Apply the steps. Unless `exact`, the result may have other partitions than the plan."""
        source = self.source
        whole = source.task_per_partition or source.reading == Reading.ZIPPED
        whole = whole or any(step.scope == Scope.PARTITION for step in self.steps)
        config, identity = self.engine.pack(Program(source.merge, self.steps, sink))
        with self.engine.lock:
            dataset = source.exact if exact or whole else source.dataset
            return dataset.apply(
                source.other or dataset,
                source.reading,
                source.partitions,
                config,
                identity + bytes([source.reading]),
                whole,
                keeps_keys,
            )

    def encoded(self) -> Dataset:
        """The elements as records, in the plan's partitions."""
        if self.source.reading == Reading.VALUES and not self.steps:
            with self.engine.lock:
                return self.source.exact
        return self.write(Sink("values"), exact=True)

    def keyed(self, partitions: int, sink: Sink = PAIRS) -> Dataset:
        """The pairs, partitioned and sorted by key. Shuffles unless they are so already."""
        in_place = self.hashed and self.partitions == partitions and sink.place is None
        with self.engine.lock:
            if not in_place or sink.merge is not None:
                return self.write(sink).shuffle(partitions)
            if self.source.reading == Reading.PAIRS and not self.steps:
                return self.source.dataset
            keyed = self._keyed or self.write(sink, keeps_keys=True).cache()
            self._keyed = keyed if self.keeps_keyed else None
            return keyed

    def cached(self) -> "Plan":
        """A plan for the same elements that computes them once."""
        count = self.partitions
        if self.source.reading in (Reading.GROUPS, Reading.COGROUPS) and not self.steps:
            # The shuffle is kept anyway, and unlike a record it can hold a group of any size.
            return Plan(self.engine, self.source, keeps_keyed=True)
        if self.hashed:
            return self.derive("cache", Reading.PAIRS, self.keyed(count), count, hashed=True)
        with self.engine.lock:
            stored = self.encoded().cache()
        as_tasks = self.source.task_per_partition
        return self.derive("cache", Reading.VALUES, stored, count, task_per_partition=as_tasks)

    def results(self) -> Iterator[Any]:
        """Run the plan now, and read its elements as they are asked for."""
        return self.engine.read(self.engine.collect(self.write(Sink("results"))))

    def first_results(self, count: int) -> list[Any]:
        written = self.write(Sink("results"))
        wanted = count
        while True:
            with self.engine.lock:
                results = self.engine.collect(written.take(wanted))
            elements = list(self.engine.read(results))
            if len(elements) >= count or results.records() < wanted:
                return elements[:count]
            # Large elements take several records each.
            wanted *= 64


def placed_by(function: Callable[[Any], int], partitions: int) -> Callable[[Any], int]:
    return lambda key: function(key) % partitions
