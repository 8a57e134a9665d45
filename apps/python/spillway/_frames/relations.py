"""The operators of a DataFrame that have one input."""

from collections.abc import Callable, Sequence

from .._driver.engine import Engine
from ..errors import AnalysisException
from ..sql.types import StructField
from . import terms
from .nodes import Attribute, Node, describe, new_attribute
from .notation import field_of, needs_cast
from .scope import Scope, position
from .terms import Reference, Term, form

# How many steps back a filter or a sort may look for a column that was dropped.
FARTHEST_DROPPED = 20


def checked(
    engine: Engine, term: Term, attribute_for: Callable[[list[StructField]], list[Attribute]]
) -> Node:
    """A node for the term, which casts any columns whose types Spark does not have."""
    columns = describe(engine, term)
    fields = list(map(field_of, columns))
    attributes = attribute_for(fields)
    if any(map(needs_cast, columns)):
        casts = [terms.cast(position(attributes, i), f.dataType) for i, f in enumerate(fields)]
        term = form("select", term, *casts)
    return Node(engine, term, attributes)


def relation(engine: Engine, term: Term) -> Node:
    """A node whose columns are all new."""
    return checked(engine, term, lambda fields: list(map(new_attribute, fields)))


def generated(engine: Engine, generator: Term) -> Node:
    """The rows of a call such as explode(), whose arguments are constants or outer columns."""
    term = form("from", Scope(Node(engine, None, [])).resolve(generator))
    return Node(engine, term, []) if terms.has_form(generator, "outer") else relation(engine, term)


def passed_on(attribute: Attribute, field: StructField) -> Attribute:
    """Keep the old field's type and metadata, which say more than the engine's do."""
    old = attribute.field
    if (field.name, field.nullable) != (old.name, old.nullable):
        old = StructField(field.name, old.dataType, field.nullable, old.metadata)
    return Attribute(attribute.serial, old, attribute.table, False, attribute.sides)


def reference(node: Node, attribute: Attribute) -> Term:
    return Term("reference", Reference(attribute.serial, node.serial, attribute.name))


def named_column(node: Node, item: str | int) -> Term:
    """For df[item]."""
    if isinstance(item, int):
        return reference(node, node.visible[item])
    if item == "*":
        return form("list", *(reference(node, each) for each in node.visible))
    index, names = Scope(node).find_path(item)
    if index is None or len(names) > 1:
        select(node, [Term("path", item)])
    if index is None:
        return Term("path", item)
    term = reference(node, node.attributes[index])
    for name in names[1:]:
        term = form("field", term, subject=name)
    return term


def pinned(node: Node, term: Term) -> Term:
    """The term with references for names, so that it means these columns in later nodes too."""
    if term.form == "path":
        return named_column(node, term.subject)
    parts = (pinned(node, part) if isinstance(part, Term) else part for part in term.parts)
    return term._replace(parts=tuple(parts))


def columns_of(node: Node) -> list[Term]:
    """The visible columns. They are given by position, so they suit no other node."""
    every = enumerate(node.attributes)
    return [position(node.attributes, index) for index, each in every if not each.is_hidden]


def _item_attribute(scope: Scope, given: Term, resolved: Term, field: StructField) -> Attribute:
    inner = terms.unaliased(resolved)
    if inner.form != "position":
        attribute = new_attribute(field)
    elif inner is resolved:
        attribute = passed_on(scope.attributes[inner.number], field)
    else:
        attribute = new_attribute(passed_on(scope.attributes[inner.number], field).field)
    if given.form != "metadata":
        return attribute
    return new_attribute(StructField(field.name, field.dataType, field.nullable, given.subject))


def _item_attributes(
    scope: Scope, items: list[tuple[Term, Term]], fields: list[StructField]
) -> list[Attribute]:
    """An item like explode() may give several columns, so those after it are found by name."""
    attributes: list[Attribute] = []
    for given, resolved in items if fields else ():
        is_shifted = len(fields) > len(items) and resolved.form == "position"
        while is_shifted and fields[len(attributes)].name != resolved.subject:
            attributes.append(new_attribute(fields[len(attributes)]))
        attributes.append(_item_attribute(scope, given, resolved, fields[len(attributes)]))
    return attributes + list(map(new_attribute, fields[len(attributes) :]))


def _projection(node: Node, items: list[Term], *head: Term) -> Node:
    scope = Scope(node)
    pairs = list(scope.items(items))
    if not pairs:
        raise AnalysisException("a DataFrame needs at least one column")
    if any(resolved.form == "sort" for _, resolved in pairs):
        raise AnalysisException("asc() and desc() are only for sorting")
    resolved = [*map(scope.resolve, head), *(resolved for _, resolved in pairs)]
    term = form("group" if head else "select", node, *resolved)
    return checked(node.engine, term, lambda fields: _item_attributes(scope, pairs, fields))


def _with_dropped(node: Node) -> Node:
    """The same node, but the columns that it has dropped are back, and hidden."""
    if node.widen is None or (wider := node.widen(FARTHEST_DROPPED)) is None:
        return node
    added = [each._replace(is_hidden=True) for each in wider.attributes[len(node.attributes) :]]
    result = Node(node.engine, wider.term, node.attributes + added)
    result.partitioning = node.partitioning
    return result


def _needs_dropped(node: Node, items: list[Term]) -> bool:
    """A file's name is such a column, and the keys of a repartition() may have become so."""
    if any(terms.has_form(item, "file") for item in items):
        return True
    if any(terms.has_form(item, "partition") for item in items):
        try:
            Scope(node).resolve(terms.PARTITION)
        except AnalysisException:
            return True
    return False


def select(node: Node, items: list[Term]) -> Node:
    if _needs_dropped(node, items):
        node = _with_dropped(node)
    result = _projection(node, items)
    result.partitioning = node.partitioning
    # If widen() referred to `result`, that cycle would keep the node's dataset on disk.
    term, attributes = result.term, result.attributes

    def widen(steps: int) -> Node | None:
        assert term is not None
        if steps == 0 or term.parts[0] is not node:
            return None
        wider = (node.widen and node.widen(steps - 1)) or node
        kept = {each.serial for each in attributes}
        names = {each.name.lower() for each in attributes}
        more = [(i, each) for i, each in enumerate(wider.attributes) if each.serial not in kept]
        longer = form(
            "select", wider, *term.parts[1:], *(position(wider.attributes, i) for i, _ in more)
        )
        describe(node.engine, longer)
        added = [
            each._replace(is_hidden=each.is_hidden or each.name.lower() in names)
            for _, each in more
        ]
        return Node(node.engine, longer, attributes + added)

    result.widen = widen
    return result


def group(node: Node, keys: list[Term], items: list[Term]) -> Node:
    return _projection(node, items, form("list", *keys))


def with_generated_keys(node: Node, keys: list[Term]) -> tuple[Node, list[Term]]:
    """A key that gives rows, as a window of time does, becomes a column first."""
    plain = []
    for key in keys:
        if terms.unaliased(key)[:2] == ("call", "explode"):
            node = select(node, [*columns_of(node), key])
            key = reference(node, node.attributes[-1])
        plain.append(key)
    return node, plain


def _keeping_columns(node: Node, make: Callable[[Node], Term]) -> Node:
    """For a filter or a sort. As in Spark, it may use a column that was dropped on the way."""

    def over(source: Node) -> Node:
        describe(node.engine, term := make(source))
        return Node(node.engine, term, source.attributes)

    def widen(steps: int) -> Node | None:
        wider = node.widen(steps - 1) if node.widen and steps > 0 else None
        return wider and over(wider)

    try:
        result = over(node)
    except AnalysisException as error:
        try:
            wider = widen(FARTHEST_DROPPED)
        except AnalysisException:
            wider = None
        if wider is None:
            raise error from None
        kept = (position(node.attributes, index) for index in range(len(node.attributes)))
        result = Node(node.engine, form("select", wider, *kept), node.attributes)
    result.widen = widen
    return result


def _over_aggregates(node: Node, term: Term) -> Term:
    """After agg(sum("x")), a filter or a sort may write sum("x") again for that column."""
    if node.term is None or node.term.form != "group":
        return term
    items = [terms.unaliased(item) for item in node.term.parts[2:]]
    try:
        resolved = Scope(node.term.parts[0]).resolve(term)
    except AnalysisException:
        resolved = None
    if resolved in items and resolved.form != "position" and len(items) == len(node.attributes):
        return position(node.attributes, items.index(resolved))
    parts = (_over_aggregates(node, p) if isinstance(p, Term) else p for p in term.parts)
    return term._replace(parts=tuple(parts))


def _resolved_after(node: Node, name: str, given: list[Term]) -> Term:
    scope = Scope(node)
    try:
        term = form(name, node, *map(scope.resolve, given))
        if node.term is not None and node.term.form == "group":
            describe(node.engine, term)
    except AnalysisException:
        return form(name, node, *(scope.resolve(_over_aggregates(node, each)) for each in given))
    return term


def where(node: Node, condition: Term) -> Node:
    result = _keeping_columns(node, lambda source: _resolved_after(source, "where", [condition]))
    result.partitioning = node.partitioning
    return result


def order(node: Node, keys: list[Term]) -> Node:
    keys = list(map(terms.sort_key, keys))
    return _keeping_columns(node, lambda source: _resolved_after(source, "order", keys))


def limit(node: Node, count: int, name: str = "limit") -> Node:
    if count < 0:
        raise AnalysisException(f"the {name} must not be negative, and is {count}")
    return Node(node.engine, form(name, node, number=count), node.attributes)


def distinct(node: Node, keys: Sequence[Term] = ()) -> Node:
    node = visible(node)
    describe(node.engine, term := form("distinct", node, *map(Scope(node).resolve, keys)))
    return Node(node.engine, term, node.attributes)


def visible(node: Node) -> Node:
    if (term := node.without_hidden()) is node:
        return node
    return Node(node.engine, term, node.visible)


def same_rows(node: Node, attributes: list[Attribute] | None = None) -> Node:
    """Another node, perhaps with other names for the visible columns."""
    result = Node(node.engine, form("select", node, *columns_of(node)), attributes or node.visible)
    result.partitioning = node.partitioning
    return result


def with_table_name(node: Node, name: str) -> Node:
    if node.is_opaque:
        return Node(node.engine, form("as", node, subject=name), [])
    return same_rows(node, [each._replace(table=name) for each in node.visible])


def with_names(node: Node, names: list[str]) -> Node:
    pairs = zip(columns_of(node), names, strict=True)
    return select(node, [c if c.subject == name else terms.aliased(c, name) for c, name in pairs])


def with_columns(node: Node, changes: dict[str, Term]) -> Node:
    """Replace the columns that have these names, and append the others."""
    named = {
        name.lower(): form("metadata", terms.aliased(term, name), subject=term.subject)
        if term.form == "metadata"
        else terms.aliased(term, name)
        for name, term in changes.items()
    }
    if len(named) < len(changes):
        raise AnalysisException("two of the new columns have the same name")
    old = columns_of(node)
    taken = {column.subject.lower() for column in old}
    items = [named.get(column.subject.lower(), column) for column in old]
    return select(node, items + [term for name, term in named.items() if name not in taken])


def drop(node: Node, names: list[str], columns: list[Term]) -> Node:
    scope = Scope(node)
    dropped = {index for name in names for index in scope.named(name)}
    for term in columns:
        if term.form != "reference" or scope.candidates(term.subject):
            resolved = scope.resolve(term)
            dropped |= {resolved.number} if resolved.form == "position" else set()
    return select(node, [column for column in columns_of(node) if column.number not in dropped])
