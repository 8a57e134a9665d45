"""Whether two nodes compute the same, as far as their terms tell."""

import hashlib
from typing import Any

from .nodes import Node, OuterColumn, lineage
from .terms import Term, unaliased


def digest(root: Node) -> bytes:
    digests: dict[int, bytes] = {}

    def essence(part: Any) -> object:
        if isinstance(part, Node):
            return digests[part.serial]
        if isinstance(part, OuterColumn):
            return essence(part.term)
        term: Term = unaliased(part)
        subject = "" if term.form in ("position", "title") else term.subject
        return term.form, subject, term.number, [essence(each) for each in term.parts]

    for node in lineage(root, lambda node: False):
        # SQL finds the columns of its views by their names.
        names = [each.schema.names for each in node.inputs] if _has_sql(node.term) else []
        described = node.serial if node.term is None else (essence(node.term), names)
        digests[node.serial] = hashlib.sha256(repr(described).encode()).digest()
    return digests[root.serial]


def _has_sql(part: Any) -> bool:
    if not isinstance(part, Term):
        return False
    return part.form in ("query", "expression") or any(map(_has_sql, part.parts))
