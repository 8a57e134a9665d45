"""Which of a node's columns a term means.

The engine could resolve plain names by itself. But `df.age` means one column of one DataFrame,
whatever it has come to be called, and a column that is passed on must stay that column.
"""

import re
from collections.abc import Iterable, Iterator

from ..errors import AnalysisException
from ..sql.types import DataType, IntegerType
from .nodes import Attribute, Node, OuterColumn, describe
from .notation import type_of
from .terms import Reference, Term, cast, form, literal, titled

# The column that a reader adds when it is widened.
FILE_TABLE, FILE_NAME = "_metadata", "file_path"
_PATH_PART = re.compile(r"`((?:[^`]|``)*)`|([^.`]+)")
_WORD = re.compile(r"\w+")


def split_path(path: str) -> list[str]:
    parts = [plain or inner.replace("``", "`") for inner, plain in _PATH_PART.findall(path)]
    return parts or [path]


def same_name(a: str | None, b: str) -> bool:
    return a is not None and a.lower() == b.lower()


def position(attributes: list[Attribute], index: int, name: str | None = None) -> Term:
    return Term("position", attributes[index].name if name is None else name, index)


def with_functions(term: Term, functions: dict[str, Term]) -> Term:
    """Let a term of SQL text see the registered functions that it mentions."""
    words = dict.fromkeys(_WORD.findall(term.subject.lower())) if functions else {}
    used = [functions[word] for word in words if word in functions]
    return form("with", *used, term) if used else term


class Scope:
    def __init__(self, node: Node, attributes: list[Attribute] | None = None) -> None:
        self.node = node
        self.attributes = node.attributes if attributes is None else attributes
        self._by_name: dict[str, list[int]] = {}
        self._by_serial: dict[int, list[int]] = {}
        for index, attribute in enumerate(self.attributes):
            self._by_name.setdefault(attribute.name.lower(), []).append(index)
            self._by_serial.setdefault(attribute.serial, []).append(index)

    def named(self, name: str, table: str | None = None) -> list[int]:
        found = self._by_name.get(name.lower(), [])
        if table is None:
            return [index for index in found if not self.attributes[index].is_hidden]
        return [index for index in found if same_name(self.attributes[index].table, table)]

    def _only(self, found: list[int], name: str) -> int:
        if len({(self.attributes[i].serial, self.attributes[i].sides) for i in found}) > 1:
            raise AnalysisException(
                f"[AMBIGUOUS_REFERENCE] {name} could mean several columns; "
                'give the DataFrames an alias(), and write "alias.column"'
            )
        return found[0]

    def find_path(self, path: str) -> tuple[int | None, list[str]]:
        """Return the column that a path starts with, and the names from that column's on."""
        names = split_path(path)
        if len(names) > 1 and (found := self.named(names[1], names[0])):
            return self._only(found, path), names[1:]
        found = self.named(names[0])
        return self._only(found, path) if found else None, names

    def candidates(self, reference: Reference) -> list[int]:
        found = self._by_serial.get(reference.attribute, [])
        through = [index for index in found if reference.node in self.attributes[index].sides]
        return (
            through or [index for index in found if not self.attributes[index].is_hidden] or found
        )

    def _path(self, path: str) -> Term:
        if path == "*":
            return form("star")
        if path.endswith(".*"):
            return form("star", self._path(path[:-2]))
        index, names = self.find_path(path)
        # The engine explains a name that is no column, unless it is an alias or an outer column.
        term = (
            Term("name", names[0]) if index is None else position(self.attributes, index, names[0])
        )
        for name in names[1:]:
            term = form("field", term, subject=name)
        return term

    def _reference(self, reference: Reference) -> Term:
        found = self.candidates(reference)
        if not found:
            raise AnalysisException(
                f"the column {reference.name} belongs to another DataFrame, "
                "or has been replaced or dropped from this one"
            )
        return position(self.attributes, self._only(found, reference.name))

    def _file(self) -> Term:
        if not (found := self.named(FILE_NAME, FILE_TABLE)):
            raise AnalysisException(
                "input_file_name() must be selected from CSV, JSON or Parquet, before any join or group"
            )
        return titled(position(self.attributes, found[0]), "input_file_name()")

    def _partition(self) -> Term:
        partitioning = self.node.partitioning
        index = self.resolve(partitioning.place) if partitioning else literal(0)
        return titled(cast(index, IntegerType()), "SPARK_PARTITION_ID()")

    def _outer(self, term: Term) -> Term | OuterColumn:
        if term.form == "reference" and not self.candidates(term.subject):
            return OuterColumn(Term("name", term.subject.name))
        if term.form == "path" and self.find_path(term.subject)[0] is None:
            return OuterColumn(self._path(term.subject))
        return self.resolve(term)

    def resolve(self, term: Term) -> Term:
        match term.form:
            case "path":
                return self._path(term.subject)
            case "reference":
                return self._reference(term.subject)
            case "late":
                return self.resolve(term.subject(self))
            case "file":
                return self._file()
            case "partition":
                return self._partition()
            case "metadata":
                return self.resolve(term.parts[0])
            case "outer":
                return form("with", self._outer(term.parts[0]))
            case "expression":
                if term.subject.isidentifier() and self.named(term.subject):
                    return self._path(term.subject)
                return with_functions(term, self.node.engine.sql_functions)
            case "call" if term.subject not in ("count", "struct"):
                return term._replace(
                    parts=tuple(resolved for _, resolved in self.items(term.parts))
                )
        parts = (self.resolve(part) if isinstance(part, Term) else part for part in term.parts)
        return Term(term.form, term.subject, term.number, tuple(parts))

    def _starred(self, term: Term) -> list[int]:
        """The columns that a star of tables stands for, or none for any other term."""
        text = term.subject.strip() if term.form in ("path", "expression") else ""
        every = list(enumerate(self.attributes))
        if text == "*":
            return [index for index, each in every if not each.is_hidden]
        if text.endswith(".*"):
            return [index for index, each in every if same_name(each.table, text[:-2].strip("`"))]
        return []

    def items(self, terms: Iterable[Term]) -> Iterator[tuple[Term, Term]]:
        """Each item of a select as it was given, and resolved. A list or a star gives several."""
        for term in terms:
            if term.form == "late":
                yield from self.items([term.subject(self)])
            elif term.form == "list":
                yield from self.items(term.parts)
            elif starred := self._starred(term):
                yield from ((term, position(self.attributes, index)) for index in starred)
            else:
                yield term, self.resolve(term)

    def type_of(self, term: Term) -> DataType:
        resolved = self.resolve(term)
        if resolved.form == "position":
            return self.attributes[resolved.number].field.dataType
        stand_in = Node(self.node.engine, None, self.attributes)
        return type_of(describe(self.node.engine, form("select", stand_in, resolved))[0])
