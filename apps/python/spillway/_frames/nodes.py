"""Nodes: the relations behind DataFrames, and running them.

A node is a term over its inputs, which are nodes too. The engine checks it once, when it is made,
against stand-ins that have only the inputs' columns. So that costs the same however long the
lineage is. Running a node builds the whole query, down to the nodes that have a dataset. A query
that has grown too heavy is cut into such datasets first, so a loop does not slow down.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .._driver.engine import Engine
from .._native import Dataset
from .._plans.plan import Plan, Reading, Source
from ..errors import AnalysisException, JobError, ParseException
from ..sql.types import StructField, StructType
from ..storagelevel import StorageLevel
from .codec import Codec
from .notation import Described, notation, quoted, with_nulls
from .terms import NULL, Term, form

# A query's weight is about the time that the engine takes to plan it.
HEAVIEST_QUERY = 200
_HEAVY_FORMS = {"join", "lateral", "group", "distinct", "order", "query", "intersect", "except"}
_HEAVY_WEIGHT = 10
_COLUMNS_PER_WEIGHT = 16
# For the choice of which side of a join to store first.
_USUAL_ROWS = 1_000_000

_serials = itertools.count()


class Attribute(NamedTuple):
    """A column of a node. It keeps its `serial` for as long as operators just pass it on."""

    serial: int
    field: StructField
    table: str | None = None
    # A key of a join that only its table's name or a Reference can reach.
    is_hidden: bool = False
    # The nodes through which it entered a join whose other side has the same column.
    sides: frozenset[int] = frozenset()

    @property
    def name(self) -> str:
        return self.field.name


def new_attribute(field: StructField) -> Attribute:
    return Attribute(next(_serials), field)


class OuterColumn:
    """A name that only the query around this one can resolve."""

    def __init__(self, term: Term) -> None:
        self.term = term


class Partitioning(NamedTuple):
    """What the user has asked for. It shapes RDDs and outputs, but not how a query runs."""

    number: int
    place: Term  # the index of a row's partition
    is_binding: bool = False  # the RDD too must follow that, and not just have so many parts


def leaves_of(term: Term) -> Iterator[Any]:
    waiting: list[Any] = [term]
    while waiting:
        part = waiting.pop()
        if isinstance(part, Term):
            waiting += part.parts
        else:
            yield part


class Node:
    def __init__(
        self,
        engine: Engine,
        term: Term | None,
        attributes: list[Attribute],
        make: Callable[[], Dataset] | None = None,
        inputs: tuple[Node, ...] = (),
    ) -> None:
        """It has either a term, or a way to `make` its rows from those of the `inputs`."""
        leaves = list(leaves_of(term)) if term is not None else []
        self.engine = engine
        self.serial = next(_serials)
        self.term = term
        self.attributes = attributes
        self.make = make
        self.inputs = inputs or tuple(leaf for leaf in leaves if isinstance(leaf, Node))
        self.is_correlated = term is not None and _is_correlated(term, leaves)
        self.dataset: Dataset | None = None
        self.about = _USUAL_ROWS  # an estimate of its rows
        self.level = StorageLevel.NONE
        self.is_checkpoint = False
        self.is_stored = False
        self.is_local = False
        self.partitioning: Partitioning | None = None
        # Makes a node that also has the columns which this one has dropped, within so many steps.
        self.widen: Callable[[int], Node | None] | None = None
        self.files: Callable[[], Iterator[str]] | None = None
        self.lines: Plan | None = None  # the same rows, if they are the lines of text files

    @property
    def wants_storing(self) -> bool:
        return self.is_checkpoint or self.level != StorageLevel.NONE

    @property
    def visible(self) -> list[Attribute]:
        return [attribute for attribute in self.attributes if not attribute.is_hidden]

    @property
    def schema(self) -> StructType:
        return StructType([attribute.field for attribute in self.visible])

    @property
    def is_opaque(self) -> bool:
        """Its columns depend on the types of outer ones, so only the query around it knows them."""
        return not self.attributes

    def labelled(self, relation: Term) -> Term:
        if self.is_opaque:
            return relation
        columns = (
            Term(
                "column",
                each.name,
                each.is_hidden,
                (Term("name", each.table),) if each.table else (),
            )
            for each in self.attributes
        )
        return form("columns", relation, *columns)

    def stored_rows(self, *, tells_nulls: bool = False) -> Term:
        text = with_nulls if tells_nulls else lambda field: notation(field.dataType)
        fields = (f"{quoted(each.name)}:{text(each.field)}" for each in self.attributes)
        columns = Term("type", f"struct<{','.join(fields)}>")
        return self.labelled(form("rows", columns, subject=self.dataset, number=self.about))

    def without_hidden(self) -> Any:
        """A part that has only the visible columns."""
        kept = [
            Term("position", each.name, index)
            for index, each in enumerate(self.attributes)
            if not each.is_hidden
        ]
        return self if len(kept) == len(self.attributes) else form("select", self, *kept)


def _is_correlated(term: Term, leaves: list[Any]) -> bool:
    """Whether the term uses columns of a query around it.

    Its own subqueries, and the right side of a lateral join, do not count: the outer columns that
    they use are this term's.
    """
    inputs = term.parts[:1] if term.form == "lateral" else term.parts
    return any(isinstance(leaf, OuterColumn) for leaf in leaves) or any(
        isinstance(part, Node) and part.is_correlated for part in inputs
    )


# Checking


def _as_analysis_error(error: JobError) -> AnalysisException:
    is_syntax = str(error).startswith(("expected ", "this quote", "this comment"))
    return (ParseException if is_syntax else AnalysisException)(str(error))


@contextlib.contextmanager
def analysis(engine: Engine) -> Iterator[None]:
    """For a call of the engine whose failure is the fault of the query. It may read files."""
    with engine.lock:
        engine.open()
        try:
            yield
        except JobError as error:
            raise _as_analysis_error(error) from None


def describe(engine: Engine, term: Term) -> list[Described]:
    """Check a relation, and return its columns. That is none if they are not yet known."""
    is_correlated = _is_correlated(term, list(leaves_of(term)))
    if is_correlated and any(isinstance(part, Node) and part.is_opaque for part in term.parts):
        return []

    def expand(part: Node | OuterColumn) -> Term:
        if isinstance(part, OuterColumn):
            return NULL if is_correlated else part.term
        if part.is_correlated and not is_correlated and part.term is not None:
            return part.labelled(part.term)
        return part.stored_rows(tells_nulls=True)

    with analysis(engine):
        return list(engine.job.columns(term, expand)[-1])


# Running


def _expand(part: Node | OuterColumn) -> Term:
    if isinstance(part, OuterColumn):
        return part.term
    if part.dataset is not None or part.term is None:
        return part.stored_rows()
    return part.labelled(part.term)


def lineage(root: Node, stops_at: Callable[[Node], bool]) -> list[Node]:
    """Each node once, after its inputs."""
    ordered: list[Node] = []
    seen: set[int] = set()
    waiting = [(root, False)]
    while waiting:
        node, is_due = waiting.pop()
        if is_due:
            ordered.append(node)
        elif node.serial not in seen:
            seen.add(node.serial)
            waiting.append((node, True))
            waiting += [(each, False) for each in reversed(node.inputs) if not stops_at(node)]
    return ordered


def _store(node: Node) -> None:
    with node.engine.action():
        dataset = node.engine.job.rows(node, _expand).cache()
        node.about = dataset.count()
    node.dataset = dataset
    node.is_stored = True


def cut_off(node: Node) -> None:
    """Let go of a stored node's lineage, and so of what that keeps on disk."""
    assert node.dataset is not None
    node.term, node.inputs, node.widen, node.make = None, (), None, None


def _own_weight(node: Node) -> int:
    is_heavy = node.term is not None and node.term.form in _HEAVY_FORMS
    return (_HEAVY_WEIGHT if is_heavy else 1) + len(node.attributes) // _COLUMNS_PER_WEIGHT


def prepare(root: Node) -> None:
    """Give a dataset to each node below that needs one."""
    weights: dict[int, int] = {}
    for node in lineage(root, lambda node: node.dataset is not None):
        if node.dataset is None and node.make is not None:
            node.dataset = node.make()
        weight = 1
        if node.dataset is None:
            weight = _own_weight(node) + sum(weights[each.serial] for each in node.inputs)
        is_too_heavy = weight > HEAVIEST_QUERY and not node.is_correlated
        if is_too_heavy or (node.wants_storing and not node.is_stored):
            _store(node)
            weight = 1
            if is_too_heavy or node.is_checkpoint:
                cut_off(node)
        weights[node.serial] = weight


def forget_stored(node: Node) -> None:
    if node.is_stored and (node.term is not None or node.make is not None):
        node.dataset, node.is_stored = None, False


def dataset_of(node: Node) -> Dataset:
    """The visible columns, as packed rows."""
    with node.engine.lock:
        prepare(node)
        root = node.without_hidden()
        if root is node and node.dataset is not None:
            return node.dataset
        with node.engine.action():
            return node.engine.job.rows(root, _expand)


def rows_of(node: Node) -> Iterator[Any]:
    return map(Codec(node.schema).unpack, packed_rows(node))


def packed_rows(node: Node) -> Iterator[bytes]:
    """Run it now, and read the rows as they are asked for."""
    return node.engine.read(node.engine.collect(dataset_of(node)), as_keys=True)


def plan_over(engine: Engine, dataset: Dataset, partitions: int = 0) -> Plan:
    """A plan whose elements are the packed rows."""

    def divide() -> Dataset:
        return dataset.split(partitions) if partitions else dataset.divide()

    return Plan(engine, Source(Reading.KEYS, dataset, partitions, ("DataFrame",), divide=divide))


def plan_of(node: Node) -> Plan:
    partitions = node.partitioning.number if node.partitioning else 0
    return plan_over(node.engine, dataset_of(node), partitions)


def explanation(node: Node) -> str:
    def expand(part: Node | OuterColumn) -> Term:
        is_stored = isinstance(part, Node) and part.wants_storing
        return part.stored_rows() if is_stored else _expand(part)  # type: ignore[union-attr]

    with analysis(node.engine):
        return node.engine.job.plan(node.without_hidden(), expand)


def write(node: Node, *details: Any) -> None:
    """Takes the rest of the arguments of Job.write()."""
    with node.engine.lock:
        prepare(node)
        with node.engine.action():
            node.engine.job.write(node.without_hidden(), _expand, *details)
