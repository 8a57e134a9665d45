"""Joins, and which side's column a term means when both sides come from one DataFrame."""

from ..errors import AnalysisException, IllegalArgumentException
from ..sql.types import StructField
from . import relations, terms
from .nodes import Attribute, Node, lineage, new_attribute
from .scope import Scope, position
from .terms import Term, form

_KINDS = {
    **dict.fromkeys(("inner", "cross"), "inner"),
    **dict.fromkeys(("outer", "full", "fullouter"), "full"),
    **dict.fromkeys(("left", "leftouter"), "left"),
    **dict.fromkeys(("right", "rightouter"), "right"),
    **dict.fromkeys(("semi", "leftsemi"), "semi"),
    **dict.fromkeys(("anti", "leftanti"), "anti"),
}
# How far below a side a DataFrame may lie, and still name that side's columns.
_DEEPEST_ORIGIN = 50


def kind_of(how: str | None) -> str:
    kind = _KINDS.get((how or "inner").lower().replace("_", ""))
    if kind is None:
        raise IllegalArgumentException(f"there is no {how!r} join; there are {', '.join(_KINDS)}")
    return kind


def _origins(node: Node) -> set[int]:
    found: set[int] = set()

    def is_far(each: Node) -> bool:
        found.add(each.serial)
        return len(found) > _DEEPEST_ORIGIN

    lineage(node, is_far)
    return found | {each.serial for each in node.inputs} | {node.serial}


def _side_by_side(left: Node, right: Node) -> list[Attribute]:
    """A column that both have is marked with the nodes that lie on just its own side."""
    shared = {each.serial for each in left.attributes} & {each.serial for each in right.attributes}
    if not shared:
        return left.attributes + right.attributes
    attributes: list[Attribute] = []
    for node, other in ((left, right), (right, left)):
        own = frozenset(_origins(node) - _origins(other) | {node.serial})
        # Where a node is joined to itself, the two sides must still differ.
        own |= {-1} if node is right and attributes else set()
        attributes += [
            each._replace(sides=each.sides | own) if each.serial in shared else each
            for each in node.attributes
        ]
    return attributes


def _across(scope: Scope, term: Term, left_width: int) -> Term:
    """As in Spark, df.key == df.key compares the left side's column with the right side's."""
    if term.form != "call":
        return term
    if term.subject in ("=", "<=>") and all(part.form == "reference" for part in term.parts):
        serials = {part.subject.attribute for part in term.parts}
        found = [index for index, each in enumerate(scope.attributes) if {each.serial} == serials]
        if len(found) == 2 and found[0] < left_width <= found[1]:
            return terms.call(term.subject, *(position(scope.attributes, i) for i in found))
    return term._replace(parts=tuple(_across(scope, part, left_width) for part in term.parts))


def _joined(name: str, kind: str, left: Node, right: Node, condition: Term | None) -> Node:
    both = _side_by_side(left, right)
    scope = Scope(left, both)
    tests = [scope.resolve(_across(scope, condition, len(left.attributes)))] if condition else []
    attributes = left.attributes if kind in ("semi", "anti") else both

    def attributes_for(fields: list[StructField]) -> list[Attribute]:
        # Only now are the types of outer columns known, and so those of a lateral side.
        width = len(left.attributes) if right.is_correlated else len(attributes)
        kept = zip(attributes[:width], fields)
        known = [relations.passed_on(old, f)._replace(is_hidden=old.is_hidden) for old, f in kept]
        known += [
            old._replace(field=field) for old, field in zip(attributes[width:], fields[width:])
        ]
        table = right.term.subject if right.term and right.term.form == "as" else None
        return known + [new_attribute(f)._replace(table=table) for f in fields[len(known) :]]

    return relations.checked(
        left.engine, form(name, left, right, *tests, subject=kind), attributes_for
    )


def join_on(left: Node, right: Node, kind: str, condition: Term | None) -> Node:
    return _joined("join", kind, left, right, condition)


def join_laterally(left: Node, right: Node, kind: str, condition: Term | None) -> Node:
    if kind not in ("inner", "left"):
        raise AnalysisException(f"a lateral join is inner or left, not {kind}")
    return _joined("lateral", kind, left, right, condition)


def _key(node: Node, name: str, side: str) -> int:
    found = Scope(node).named(name)
    if len(found) != 1:
        raise AnalysisException(
            f"the {side} side of the join has {len(found)} columns named {name}"
        )
    return found[0]


def join_using(left: Node, right: Node, kind: str, names: list[str]) -> Node:
    """The keys come first, and once. The sides' own keys stay within reach, but hidden."""
    width = len(left.attributes)
    both = left.attributes + right.attributes
    pairs = [(_key(left, name, "left"), width + _key(right, name, "right")) for name in names]
    columns = [[position(both, index) for index in pair] for pair in pairs]
    tests = [terms.call("=", *pair) for pair in columns]
    joined = join_on(left, right, kind, terms.connect("and", tests) if tests else None)

    if kind == "full":
        keys = [terms.aliased(terms.call("coalesce", *pair), pair[0].subject) for pair in columns]
    else:
        keys = [pair[kind == "right"] for pair in columns]
    every = [position(joined.attributes, index) for index in range(len(joined.attributes))]
    used = {index for pair in pairs for index in pair}
    shown = keys + [each for each in relations.columns_of(joined) if each.number not in used]
    hidden = [each for each in every if each not in shown]
    result = relations.select(joined, shown + hidden)
    for index in range(len(shown), len(result.attributes)):
        result.attributes[index] = result.attributes[index]._replace(is_hidden=True)
    result.widen = None
    return result


def join_as_of(
    left: Node,
    right: Node,
    kind: str,
    times: tuple[Term, Term],
    tests: list[Term],
    tolerance: Term | None,
    direction: str,
    allows_equal: bool,
) -> Node:
    """Pair each left row with the right one that is nearest in time, in the given direction."""
    comparisons = {"backward": ">", "forward": "<", "nearest": "<>"}
    if direction not in comparisons or kind not in ("inner", "left"):
        raise IllegalArgumentException(f"there is no {kind} as-of join that looks {direction}")
    numbered = relations.select(left, [*relations.columns_of(left), terms.ROW_INDEX])
    number = relations.reference(numbered, numbered.attributes[-1])
    distance = terms.call("-", terms.call("greatest", *times), terms.call("least", *times))
    in_order = terms.call(comparisons[direction], *times)
    if allows_equal:
        in_order = terms.call("or", in_order, terms.call("=", *times))
    tests = [*tests, in_order, *([terms.call("<=", distance, tolerance)] if tolerance else [])]
    pairs = join_on(numbered, right, kind, terms.connect("and", tests))
    nearest = relations.distinct(relations.order(pairs, [number, distance]), [number])
    return relations.drop(nearest, [], [number])
