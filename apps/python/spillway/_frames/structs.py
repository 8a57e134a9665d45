"""Terms for the fields of structs, which can be made only once the types are known."""

from ..errors import AnalysisException
from ..sql.types import ArrayType, DataType, StructType
from . import terms
from .scope import Scope, same_name, split_path
from .terms import Term, call, form, literal


def member(whole: Term, name: str) -> Term:
    """A struct's field, or the value of a map's key."""

    def make(scope: Scope) -> Term:
        resolved = scope.resolve(whole)
        if terms.has_form(resolved, "name"):
            # It may be a variable, or an outer column, which the scope knows nothing of.
            return form("field", resolved, subject=name)
        kind = scope.type_of(resolved)
        if isinstance(kind.elementType if isinstance(kind, ArrayType) else kind, StructType):
            return terms.titled(form("field", resolved, subject=name), "{0}." + name)
        return call("[]", resolved, literal(name))

    return Term("late", make)


def _rebuilt(whole: Term, kind: DataType, path: list[str], value: Term | None) -> Term:
    if not isinstance(kind, StructType):
        raise AnalysisException(f"{kind.simpleString()} has no field {path[0]}")
    fields: list[tuple[str, Term | None]] = []
    for field in kind:
        old = form("field", whole, subject=field.name)
        if not same_name(field.name, path[0]):
            fields.append((field.name, old))
        elif len(path) > 1:
            fields.append((field.name, _rebuilt(old, field.dataType, path[1:], value)))
        else:
            fields.append((path[0], value))
    if not any(same_name(name, path[0]) for name in kind.names):
        if len(path) > 1:
            raise AnalysisException(f"{kind.simpleString()} has no field {path[0]}")
        fields.append((path[0], value))
    parts = [part for name, term in fields if term is not None for part in (literal(name), term)]
    if not parts:
        raise AnalysisException("a struct cannot lose all its fields")
    return form("case", call("isnotnull", whole), call("named_struct", *parts))


def changed(whole: Term, path: str, value: Term | None) -> Term:
    """The struct with a field set, or without it."""

    def make(scope: Scope) -> Term:
        resolved = scope.resolve(whole)
        rebuilt = _rebuilt(resolved, scope.type_of(resolved), split_path(path), value)
        return terms.titled(rebuilt, f"update_fields({terms.sketch(whole)})")

    return Term("late", make)
