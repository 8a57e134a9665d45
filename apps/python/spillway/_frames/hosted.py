"""Nodes and terms whose rows pass through Python: RDDs, collections and the user's functions."""

import copy
import dataclasses
import functools
import inspect
import os
from collections.abc import Callable, Iterable
from typing import Any

from .._driver.engine import Engine
from .._native import Dataset
from .._plans import collection
from .._plans.plan import Plan
from .._shared import steps
from .._shared.program import Sink
from .._shared.steps import Scope as StepScope
from .._shared.steps import Step
from ..rdd import RDD
from ..sql.types import DataType, StructType
from . import nodes, relations, runners, terms
from .codec import Codec, Style
from .nodes import Node, new_attribute
from .notation import Described, notation, struct_of
from .runners import Calling, TableRunner, UdfRunner, split_key
from .terms import Term, form, type_term

KEYS = Sink("keys")
# Rows up to this size stay in the engine's memory, and need no worker that runs Python.
LARGEST_HELD = 2 << 10


def _leaf(engine: Engine, schema: StructType, make: Callable[[], Dataset], *inputs: Node) -> Node:
    if not schema.fields:
        raise ValueError("a DataFrame needs at least one column")
    return Node(
        engine, None, [new_attribute(copy.deepcopy(field)) for field in schema], make, inputs
    )


def of_packed_plan(plan: Plan, schema: StructType) -> Node:
    return _leaf(plan.engine, schema, lambda: plan.write(KEYS))


def each_as_a_row() -> Step:
    """Makes each element a tuple of one."""
    return Step(steps.map_all, zip)


def of_plan(plan: Plan, schema: StructType) -> Node:
    """For a plan whose elements are rows of Python's."""
    packed = plan.then(Step(steps.map_all, Codec(schema).pack_each))
    if not all(field.nullable for field in schema):
        packed = packed.then(
            Step(steps.map_all, functools.partial(runners.with_nulls_checked, schema))
        )
    return of_packed_plan(packed, schema)


def of_rows(
    engine: Engine, rows: Iterable[Any], schema: StructType, style: Style = Style.STRICT
) -> Node:
    packed = list(map(Codec(schema, style).pack, rows))
    if not all(field.nullable for field in schema):
        packed = list(runners.with_nulls_checked(schema, packed))

    def make() -> Dataset:
        if sum(map(len, packed)) <= LARGEST_HELD:
            return engine.job.keys(packed)
        return collection.from_list(engine, packed, engine.settings.parallelism).write(KEYS)

    node = _leaf(engine, schema, make)
    node.about = len(packed)
    node.is_local = True
    return node


def _packed_rdd(context: Any, node: Node) -> RDD[Any]:
    """The packed rows, in the partitions that the user has asked for."""
    partitioning = node.partitioning
    if partitioning is None or not partitioning.is_binding:
        return RDD(context, nodes.plan_of(node))
    placed = relations.select(node, [terms.PARTITION, *relations.columns_of(node)])
    pairs = RDD[Any](context, nodes.plan_over(node.engine, nodes.dataset_of(placed)))
    return pairs.map(runners.split_partition).partitionBy(partitioning.number, int).values()


def rdd_of(context: Any, node: Node) -> RDD[Any]:
    if node.lines is not None and not node.wants_storing:
        return RDD(context, node.lines)
    unpack = Step(steps.map_all, Codec(node.schema).unpack_each)
    return RDD(context, _packed_rdd(context, node)._plan.then(unpack))


def as_scratch_file(lines: Plan) -> str:
    """Write lines to a file that lasts for this start, so that the engine's readers can parse them."""
    path = os.path.join(lines.engine.open(), f"lines-{os.urandom(8).hex()}.scratch")
    with open(path, "w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines.results())
    return path


@dataclasses.dataclass(frozen=True)
class Udf:
    """Equal ones are one function to the engine. So it finds a key of groupBy() among the items."""

    engine: Engine
    function: Callable[..., Any] = dataclasses.field(hash=False)
    calling: Calling
    keywords: tuple[str, ...]
    result: DataType

    def __call__(self, rows: Dataset, arguments: Described) -> Dataset:
        schema = struct_of(arguments)
        runner = UdfRunner(self.function, self.calling, schema, self.keywords, self.result)
        scope = StepScope.BATCH if self.calling is Calling.ROWS else StepScope.SLICE
        step = Step(steps.map_all, runner.run, scope)
        return nodes.plan_over(self.engine, rows).then(step).write(KEYS)

    def term(self, name: str) -> Term:
        return form("function", type_term(self.result), subject=(name, self))


def map_tables(
    context: Any, node: Node, function: Callable[..., Any], schema: StructType, uses_pandas: bool
) -> Node:
    runner = TableRunner(function, uses_pandas, (node.schema,), schema)
    scope = StepScope.PARTITION if node.partitioning else StepScope.SLICE

    def make() -> Dataset:
        step = Step(steps.map_all, runner.map_batches, scope)
        return _packed_rdd(context, node)._plan.then(step).write(KEYS)

    return _leaf(node.engine, schema, make, node)


def map_groups(
    context: Any,
    sides: list[tuple[Node, list[Term]]],
    function: Callable[..., Any],
    schema: StructType,
    uses_pandas: bool,
) -> Node:
    """Each side is a node and its keys. A group of either must fit in a worker's memory."""
    keyed = [relations.select(node, keys + relations.columns_of(node)) for node, keys in sides]
    count = len(sides[0][1])
    key_schema = keyed[0].schema[:count]
    for other, (_, keys) in zip(keyed, sides):
        kinds = [
            [notation(f.dataType) for f in each] for each in (key_schema, other.schema[: len(keys)])
        ]
        if kinds[0] != kinds[1]:
            raise ValueError(f"the sides of a cogroup have keys of different types: {kinds}")
    wants_key = len(inspect.getfullargspec(function).args) > len(sides)
    inputs = tuple(node.schema for node, _ in sides)
    runner = TableRunner(function, uses_pandas, inputs, schema, key_schema if wants_key else None)

    def make() -> Dataset:
        split = functools.partial(split_key, count)
        first, *rest = (RDD[Any](context, nodes.plan_of(each).map(split)) for each in keyed)
        groups: RDD[Any] = first.cogroup(rest[0]) if rest else first.groupByKey()
        return groups._plan.flat_map(runner.map_group).write(KEYS)

    return _leaf(keyed[0].engine, schema, make, *keyed)
