"""Plans: a dataset of the engine's, and the Python steps that are yet to be applied to it.

Steps gather until something has to be stored. Then they become one function of the engine's,
so elements pass from step to step as live objects. A plan never changes once it is made.

A plan has partitions, which users can see, but its dataset need not be divided that way yet:
most programs cannot tell, and the engine is then free to cut its tasks anywhere.
"""

from __future__ import annotations

import enum
import functools
import operator
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

import cloudpickle

from .._driver.engine import Engine
from .._native import Dataset
from .._shared import steps
from .._shared.codec import portable_hash
from .._shared.program import PAIRS, Program, Sink
from .._shared.steps import Function, Scope, Step

# Programs contain small functions from these modules. If those were pickled by name, each worker
# would have to import all of the driver's side.
cloudpickle.register_pickle_by_value(sys.modules["spillway._plans"])

LONGEST_LINEAGE = 100
MOST_PARTITIONS = 1 << 20

PartitionFunction = Callable[[Any], int]


def check_partitions(count: int) -> int:
    if not 1 <= operator.index(count) <= MOST_PARTITIONS:
        raise ValueError(f"the number of partitions must be from 1 to {MOST_PARTITIONS}")
    return int(count)


def placed_by(function: PartitionFunction, partitions: int) -> PartitionFunction:
    return lambda key: function(key) % partitions


class Reading(enum.IntEnum):
    """What elements the extension makes of a dataset. It mirrors `enum reading` there."""

    VALUES = 0
    PAIRS = enum.auto()
    NUMBERS = enum.auto()
    LINES = enum.auto()
    FILES = enum.auto()
    KEYS = enum.auto()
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


class Source:
    """The dataset that a plan reads."""

    def __init__(
        self,
        reading: Reading,
        dataset: Dataset,
        partitions: int,
        lineage: tuple[str, ...],
        *,
        other: Dataset | None = None,
        merge: Function | None = None,
        divide: Callable[[], Dataset] | None = None,
        placement: PartitionFunction | None = None,
        hashed: bool = False,
        in_turn: bool = False,
    ) -> None:
        assert partitions > 0 or divide is not None
        assert (merge is not None) == (reading == Reading.COMBINED)
        self.reading = reading
        self.dataset = dataset
        # 0 if it is known only once the files have been listed.
        self.partitions = partitions
        self.lineage = lineage
        # The right side of a reading that takes two datasets.
        self.other = other
        self.merge = merge
        # Makes the dataset with the plan's partitions, if this one lacks them. It may cost a pass.
        self.divide = divide
        # The records are pairs, sorted and partitioned as a default shuffle leaves them.
        self.hashed = hashed
        # The function that is said to have placed their keys. Only RDD.partitioner uses it.
        self.placement = portable_hash if hashed else placement
        # The partitions are the user's way to share out work, so each has one worker at a time.
        self.in_turn = in_turn

    @functools.cached_property
    def divided(self) -> Dataset:
        return self.dataset if self.divide is None else self.divide()

    @functools.cached_property
    def partition_count(self) -> int:
        return self.partitions or self.divided.partitions()


class Plan:
    def __init__(
        self,
        engine: Engine,
        source: Source,
        steps: tuple[Step, ...] = (),
        keeps_keyed: bool = False,
    ) -> None:
        self.engine = engine
        self.source = source
        self.steps = steps
        # A cached groupByKey() has no store of its own, so it keeps what keyed() makes of it.
        self._keeps_keyed = keeps_keyed
        self._keyed: Dataset | None = None

    # Making other plans

    def then(self, step: Step) -> Plan:
        return Plan(self.engine, self.source, (*self.steps, step))

    def map(self, function: Function) -> Plan:
        return self.then(Step(steps.map_each, function))

    def flat_map(self, function: Function) -> Plan:
        return self.then(Step(steps.flat_map, function))

    def filter(self, function: Function) -> Plan:
        return self.then(Step(steps.keep_if, function, keeps_keys=True))

    def key_by(self, function: Function) -> Plan:
        return self.then(Step(steps.key_by, function))

    def keys(self) -> Plan:
        return self.map(operator.itemgetter(0))

    def values(self) -> Plan:
        return self.map(operator.itemgetter(1))

    def map_values(self, function: Function) -> Plan:
        return self.then(Step(steps.map_values, function, keeps_keys=True))

    def map_partitions_with_index(self, function: Function) -> Plan:
        return self.then(Step(steps.map_all_with_index, function, Scope.PARTITION))

    def derive(
        self, name: str, reading: Reading, dataset: Dataset, partitions: int, **details: Any
    ) -> Plan:
        """A plan that reads what was made from this one."""
        lineage = (name, *self.lineage)[:LONGEST_LINEAGE]
        return Plan(self.engine, Source(reading, dataset, partitions, lineage, **details))

    def cached(self) -> Plan:
        """A plan for the same elements that computes them once."""
        count = self.partitions
        if self.source.reading in (Reading.GROUPS, Reading.COGROUPS) and not self.steps:
            # The shuffle is kept anyway, and unlike a record it can hold a group of any size.
            return Plan(self.engine, self.source, keeps_keyed=True)
        if self.hashed:
            return self.derive("cache", Reading.PAIRS, self.keyed(count), count, hashed=True)
        with self.engine.lock:
            stored = self.encoded().cache()
        return self.derive(
            "cache",
            Reading.VALUES,
            stored,
            count,
            placement=self.placement,
            in_turn=self.source.in_turn,
        )

    # What is known of it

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

    @property
    def placement(self) -> PartitionFunction | None:
        is_kept = all(step.keeps_keys or step.claims_keys for step in self.steps)
        return self.source.placement if is_kept else None

    # Making datasets

    def write(
        self,
        sink: Sink,
        *,
        divided: bool = False,
        keeps_keys: bool = False,
        has_side_effects: bool = False,
    ) -> Dataset:
        """Apply the steps. Unless `divided`, the result may lack the plan's partitions."""
        source = self.source
        packed = self.engine.pack(Program(source.merge, self.steps, sink), has_side_effects)
        whole_partitions = (
            packed.needs_whole_partitions
            or source.reading == Reading.ZIPPED
            or any(step.scope == Scope.PARTITION for step in self.steps)
        )
        sees_partition = packed.needs_whole_partitions or any(
            step.apply is steps.map_all_with_index for step in self.steps
        )
        # The elements of whole files hold absolute paths.
        directory = os.getcwdb() if source.reading == Reading.FILES else b""
        with self.engine.lock:
            is_divided = divided or whole_partitions or source.in_turn
            dataset = source.divided if is_divided else source.dataset
            return dataset.apply(
                source.other or dataset,
                source.reading,
                source.partitions,
                packed.config,
                packed.identity + bytes([source.reading]) + directory,
                whole_partitions,
                source.in_turn,
                keeps_keys,
                sees_partition,
            )

    def encoded(self, *, divided: bool = True) -> Dataset:
        """The elements as records, by default in the plan's partitions."""
        if self.source.reading == Reading.VALUES and not self.steps:
            with self.engine.lock:
                return self.source.divided if divided else self.source.dataset
        return self.write(Sink("values"), divided=divided)

    def keyed(self, partitions: int, sink: Sink = PAIRS, *, is_fixed: bool = True) -> Dataset:
        """The pairs, partitioned and sorted by key. Shuffles unless they are so already.

        Unless it `is_fixed`, the number of partitions follows the number of files. An incremental
        job then keeps the pairs before they are partitioned.
        """
        in_place = self.hashed and self.partitions == partitions and sink.place is None
        with self.engine.lock:
            if not in_place or sink.merge is not None:
                pairs = self.write(sink)
                if self.engine.settings.incremental and not is_fixed:
                    pairs = pairs.divide()
                return pairs.shuffle(partitions)
            if self.source.reading == Reading.PAIRS and not self.steps:
                return self.source.dataset
            keyed = self._keyed or self.write(sink, keeps_keys=True).cache()
            self._keyed = keyed if self._keeps_keyed else None
            return keyed

    # Running it

    def results(self, *, has_side_effects: bool = False) -> Iterator[Any]:
        """Run the plan now, and read its elements as they are asked for."""
        written = self.write(Sink("results"), has_side_effects=has_side_effects)
        return self.engine.read(self.engine.collect(written))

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
