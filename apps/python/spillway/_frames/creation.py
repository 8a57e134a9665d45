"""createDataFrame() and range()."""

from collections.abc import Sequence
from typing import Any

from .._driver.engine import Engine
from ..rdd import RDD
from ..sql.types import DataType, StructField, StructType, _as_type
from . import division, hosted, inference, relations
from .codec import Style, without_numpy
from .nodes import Node
from .terms import call, form, literal

_ROWS_FOR_INFERENCE = 100


def of_range(engine: Engine, numbers: range, partitions: int | None) -> Node:
    bounds = map(literal, (numbers.start, numbers.stop, numbers.step))
    node = relations.relation(engine, form("from", call("range", *bounds)))
    if partitions is None:
        return node
    return division.of_range(node, numbers.start, numbers.step, len(numbers), partitions)


def _sample_of(rdd: RDD[Any], ratio: float | None) -> list[Any]:
    if ratio is None:
        return rdd.take(_ROWS_FOR_INFERENCE)
    return rdd.take(1) + rdd.sample(False, min(ratio, 1.0), 0).collect()


def of_data(
    engine: Engine, data: Any, schema: DataType | str | Sequence[str] | None, ratio: float | None
) -> Node:
    if "_as_subquery" in vars(type(data)):
        raise TypeError("the data is a DataFrame already")
    kind = _as_type(schema) if isinstance(schema, str | DataType) else None
    names = [] if isinstance(schema, str | DataType) else list(map(str, schema or ()))
    is_bare = kind is not None and not isinstance(kind, StructType)
    struct: Any = StructType([StructField("value", kind)]) if kind is not None and is_bare else kind

    if hasattr(data, "__arrow_c_stream__") or hasattr(data, "iloc"):
        from . import arrow

        struct, values = arrow.read_foreign(data, struct)
        node = hosted.of_rows(engine, values, struct, Style.ARROW)
    elif isinstance(data, RDD):
        plan = data._plan.then(hosted.each_as_a_row()) if is_bare else data._plan
        inferred = struct or inference.schema_of_rows(_sample_of(data, ratio))
        node = hosted.of_plan(plan, inferred)
    else:
        rows = without_numpy(data)
        rows = list(zip(rows) if is_bare else rows)
        node = hosted.of_rows(engine, rows, struct or inference.schema_of_rows(rows))
    # The values of a dict are found by their own names, so the new ones come last.
    for attribute, field in zip(node.attributes, inference.renamed(node.schema, names)):
        attribute.field.name = field.name
    return node
