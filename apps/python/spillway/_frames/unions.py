"""The set operations, and lining up two sides by the names of their columns and fields."""

from ..errors import AnalysisException
from ..sql.types import ArrayType, DataType, StructField, StructType
from . import terms
from .nodes import Attribute, Node
from .relations import checked, columns_of, select, visible
from .terms import Term, call, form


def set_operation(name: str, left: Node, right: Node, keeps_repeats: bool) -> Node:
    def attributes_for(fields: list[StructField]) -> list[Attribute]:
        # Only a union can add nulls to those of its left side.
        for field, old, other in zip(fields, left.visible, right.visible):
            if name != "union":
                field.nullable = old.field.nullable and (name == "except" or other.field.nullable)
        return [old._replace(field=field) for old, field in zip(left.visible, fields)]

    term = form(name, visible(left), visible(right), number=keeps_repeats)
    return checked(left.engine, term, attributes_for)


def _by_name(kind: StructType) -> dict[str, StructField]:
    fields = {field.name.lower(): field for field in kind}
    if len(fields) < len(kind):
        raise AnalysisException("a union by name needs columns whose names differ")
    return fields


def _outline(left: DataType, right: DataType, allows_missing: bool) -> DataType:
    """The left type, where each struct is followed by the fields that only the right one has."""
    if isinstance(left, ArrayType) and isinstance(right, ArrayType):
        return ArrayType(_outline(left.elementType, right.elementType, allows_missing))
    if not isinstance(left, StructType) or not isinstance(right, StructType):
        return left
    lefts, rights = _by_name(left), _by_name(right)
    fields = []
    for name in lefts | rights:
        field = lefts[name] if name in lefts else rights[name]
        if name in lefts and name in rights:
            kind = _outline(field.dataType, rights[name].dataType, allows_missing)
            field = StructField(field.name, kind)
        elif not allows_missing:
            raise AnalysisException(f"only one side of the union has the column {field.name}")
        fields.append(field)
    return StructType(fields)


def _lined_up(values: list[Term], have: StructType, want: StructType, depth: int) -> list[Term]:
    """From a value for each field of `have` to one for each field of `want`."""
    given = {field.name.lower(): (value, field.dataType) for value, field in zip(values, have)}
    return [
        _rearranged(*given[field.name.lower()], field.dataType, depth)
        if field.name.lower() in given
        else terms.null(field.dataType)
        for field in want
    ]


def _rearranged(value: Term, have: DataType, want: DataType, depth: int) -> Term:
    """The value itself, unless a struct in it has other fields, or has them in another order."""
    if isinstance(have, ArrayType) and isinstance(want, ArrayType):
        item = Term("name", f"item_{depth}")
        changed = _rearranged(item, have.elementType, want.elementType, depth + 1)
        return value if changed is item else call("transform", value, form("lambda", changed, item))
    if not isinstance(have, StructType) or not isinstance(want, StructType):
        return value
    old = [form("field", value, subject=name) for name in have.names]
    new = _lined_up(old, have, want, depth)
    if new == old:
        return value
    parts = (part for name, each in zip(want.names, new) for part in (terms.literal(name), each))
    return form("case", call("isnotnull", value), call("named_struct", *parts))


def union_by_name(left: Node, right: Node, allows_missing: bool) -> Node:
    outline = _outline(left.schema, right.schema, allows_missing)
    assert isinstance(outline, StructType)
    both: StructType = outline

    def arranged(node: Node) -> Node:
        values = _lined_up(columns_of(node), node.schema, both, 0)
        named = (
            value if value.form == "position" else terms.aliased(value, name)
            for value, name in zip(values, both.names)
        )
        return select(node, list(named))

    return set_operation("union", arranged(left), arranged(right), keeps_repeats=True)
