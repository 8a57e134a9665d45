"""Reading files as Spark does. The engine reads the cells, and these queries give them Spark's types."""

import codecs
import functools
import itertools
import os
from collections.abc import Iterator, Mapping
from typing import Any

from .._driver.engine import Engine
from .._plans import inputs, partitions
from .._plans.paths import StrPath, input_paths
from ..errors import AnalysisException, UnsupportedError
from ..sql import types
from ..sql.types import ArrayType, DataType, StringType, StructField, StructType
from . import csv_types, hosted, nodes, relations, runners, sinks, terms
from .nodes import Attribute, Node, new_attribute
from .notation import notation, struct_of
from .options import FORMATS, Options
from .row import make_row
from .scope import FILE_NAME, FILE_TABLE
from .terms import Term, call, form, literal

STRING = StringType()
_UNKNOWN_FOLDER = "__HIVE_DEFAULT_PARTITION__"


def _check_encoding(engine: Engine, options: Options) -> None:
    setting = engine.settings.engine.get("encoding", "UTF-8")
    asked = options.text("encoding", setting)
    if codecs.lookup(asked).name != codecs.lookup(setting).name:
        raise UnsupportedError(
            f"all of a job's files have one encoding, which is {setting}; "
            f'start the session with config("spark.spillway.encoding", "{asked}")'
        )


class _Files:
    """An open table."""

    def __init__(
        self, engine: Engine, format: str, paths: list[StrPath], options: Options, **dialect: Any
    ) -> None:
        self.engine = engine
        self._title = ", ".join(map(str, paths))
        self._patterns = [pattern for path in paths for pattern in input_paths(path)]
        self._base = options.text("basePath")
        has_folders = not options.flag("recursiveFileLookup")
        _check_encoding(engine, options)
        options.refuse_others()
        plain: dict[str, Any] = {"separator": b"\0", "escape": b"\0", "comment": b"\0", "nulls": []}
        given = plain | {"header": True, "folder_columns": has_folders} | dialect
        self._open = functools.partial(engine.job.table, self._patterns, FORMATS[format], **given)
        with nodes.analysis(engine):
            self.table = self._open(skipped_lines=0)
        sinks.check_not_half_appended(engine, self.files())
        self.folders = self._folders() if has_folders else {}
        if self.folders and not any(self.folders.values()):
            # The files may have columns of their own with these names.
            self.folders = {}
            self._open = functools.partial(self._open, folder_columns=False)
            with nodes.analysis(engine):
                self.table = self._open(skipped_lines=0)

    def pass_over_header(self) -> None:
        """From now on the columns are known by their numbers."""
        with nodes.analysis(self.engine):
            self.table = self._open(header=False, skipped_lines=1)

    def files(self) -> Iterator[str]:
        for index in itertools.count():
            with self.engine.lock:
                name = self.table.file(index)
            if name is None:
                return
            yield name

    def _folders(self) -> dict[str, bool]:
        """The columns that folders give. Spark shows only those below the path that was named."""
        folders = next(self.files(), "").split("/")[:-1]
        if self._base:
            named = self._base.split("/")
        else:
            named = folders[: self._patterns[0].rstrip(b"/").count(b"/") + 1]
        return {part.partition("=")[0]: part not in named for part in folders if "=" in part}

    def own_names(self) -> list[str]:
        with self.engine.lock:
            return [name for name in self.table.names() if name not in self.folders]

    def declare(self, name: str, kind: DataType) -> bool:
        with nodes.analysis(self.engine):
            return self.table.declare(name, notation(kind))

    def _folder_column(self, name: str, kind: DataType | None) -> Term:
        column = Term("name", name)
        start = f"{name}="
        parts = (part for file in self.files() for part in file.split("/")[:-1])
        values = {part.removeprefix(start) for part in parts if part.startswith(start)}
        values.discard(_UNKNOWN_FOLDER)
        if kind is None and not values:
            return terms.aliased(terms.NULL, name)
        if kind is None and all(value.removeprefix("-").isdecimal() for value in values):
            is_small = all(abs(int(value)) < 2**31 for value in values)
            kind = types.IntegerType() if is_small else None
        return column if kind is None else terms.cast(column, kind)

    def select(self, items: list[Term], schema: StructType | None = None) -> Node:
        """The columns of the folders come last."""
        declared = {field.name: field.dataType for field in schema or ()}
        shown = (name for name, is_shown in self.folders.items() if is_shown)
        folders = [self._folder_column(name, declared.get(name)) for name in shown]
        table = Term("table", (self.table, self._title))
        node = relations.relation(self.engine, form("select", table, *items, *folders))
        node.files = self.files
        node.widen = functools.partial(self._with_file_name, node.term, node.attributes)
        return node

    def _with_file_name(self, term: Term, attributes: list[Attribute], steps: int) -> Node:
        """The query that select() made, with the file's URL as a hidden last column."""
        name = Term("name", "_file")
        start = form(
            "case",
            call("contains", name, literal("://")),
            literal(""),
            call("startswith", name, literal("/")),
            literal("file://"),
            literal(f"file://{os.getcwd()}/"),
        )

        def longer(select: Term) -> Term:
            source, *items = select.parts
            if source.form == "table":
                return form("select", source, *items, call("concat", start, name))
            return form("select", longer(source), *items, Term("position", FILE_NAME, len(items)))

        added = new_attribute(StructField(FILE_NAME, STRING, False))._replace(
            table=FILE_TABLE, is_hidden=True
        )
        return Node(self.engine, longer(term), [*attributes, added])

    def own_fields(self, schema: StructType) -> list[StructField]:
        return [field for field in schema if not self.folders.get(field.name)]


def _nullable(node: Node) -> Node:
    for attribute in node.attributes:
        attribute.field.nullable = True
    return node


# CSV


def _header_names(names: list[str]) -> list[str]:
    lowered = [name.lower() for name in names]
    return [
        f"_c{index}" if not name else f"{name}{index}" if lowered.count(name.lower()) > 1 else name
        for index, name in enumerate(names)
    ]


def _csv(engine: Engine, paths: list[StrPath], schema: StructType | None, options: Options) -> Node:
    has_header, infers = options.flag("header"), options.flag("inferSchema")
    mode = options.choice("mode", "permissive", "dropmalformed", "failfast")
    cells = csv_types.Cells(options)
    options.choice("quote", '"')
    options.choice("enforceSchema", "true")
    options.ignore("multiLine", "samplingRatio", "maxColumns", "maxCharsPerColumn")
    escape = options.byte("escape", "\\")
    dialect = {
        "separator": options.byte("sep", ","),
        "escape": b"\0" if escape == b'"' else escape,
        "comment": options.byte("comment", ""),
        "nulls": [text.encode() for text in [options.text("nullValue")] if text],
    }
    files = _Files(engine, "csv", paths, options, header=has_header, **dialect)
    names = files.own_names()
    if not names and schema is None:
        raise AnalysisException("cannot infer a schema from files without rows; give one")
    titles = _header_names(names if has_header else [""] * len(names))
    if len({name.strip().lower() for name in names}) < len(names):
        files.pass_over_header()
        names = files.own_names()
    for name in names:
        files.declare(name, STRING)
    fields = files.own_fields(schema) if schema else [StructField(t, STRING) for t in titles]
    texts = itertools.chain(map(cells.text, names), itertools.repeat(terms.null(STRING)))
    node = files.select([terms.aliased(t, f.name) for f, t in zip(fields, texts)], schema)
    if infers and schema is None:
        own = relations.select(node, relations.columns_of(node)[: len(fields)])
        fields = list(map(StructField, titles, csv_types.infer(own, cells)))
    if any(field.dataType != STRING for field in fields):
        node = csv_types.typed(node, cells, fields, mode)
    return _nullable(node)


# JSON and Parquet


def _as_inferred_from_json(kind: DataType) -> DataType:
    """Spark sorts the fields, and finds neither dates nor fractions that are exact."""
    if isinstance(kind, StructType):
        fields = sorted(kind, key=lambda field: field.name)
        return StructType([StructField(f.name, _as_inferred_from_json(f.dataType)) for f in fields])
    if isinstance(kind, ArrayType):
        return ArrayType(_as_inferred_from_json(kind.elementType))
    if isinstance(kind, types.DecimalType) and kind.scale > 0:
        return types.DoubleType()
    return kind if isinstance(kind, types.NumericType | types.BooleanType) else STRING


def _inferred_fields(files: _Files) -> list[StructField]:
    with files.engine.action(), nodes.analysis(files.engine):
        inferred = _as_inferred_from_json(struct_of(files.table.infer()))
    assert isinstance(inferred, StructType)
    return [field for field in inferred if field.name not in files.folders]


def _documents_as_lines(engine: Engine, paths: list[StrPath]) -> _Files:
    """For files that each hold one object on several lines, which the engine does not read."""
    documents = partitions.union([inputs.whole_texts(engine, path, 1, True) for path in paths])
    path = hosted.as_scratch_file(documents.values().map(runners.on_one_line))
    return _Files(engine, "json", [path], Options("json", {}))


def _json(
    engine: Engine, paths: list[StrPath], schema: StructType | None, options: Options
) -> Node:
    options.choice("mode", "permissive", "failfast")
    options.ignore("samplingRatio", "inferSchema", "header")
    has_documents = options.flag("multiLine")
    files = _Files(engine, "json", paths, options)
    if has_documents and not files.own_names():
        files = _documents_as_lines(engine, paths)
    fields = _inferred_fields(files) if schema is None else files.own_fields(schema)
    if not fields:
        raise AnalysisException(
            "cannot infer a schema, as no line holds an object with fields; "
            "give a schema, or multiLine=True if an object has several lines"
        )
    names = files.own_names()
    # Spark matches the fields of JSON by their exact names, so one in another case is null.
    in_other_case = {name.lower() for name in names} - {
        f.name.lower() for f in fields if f.name in names
    }

    def column(field: StructField) -> Term:
        if field.name.lower() not in in_other_case and files.declare(field.name, field.dataType):
            return Term("name", field.name)
        return terms.aliased(terms.null(field.dataType), field.name)

    return _nullable(files.select(list(map(column, fields)), schema))


def _parquet(
    engine: Engine, paths: list[StrPath], schema: StructType | None, options: Options
) -> Node:
    options.ignore("mergeSchema", "inferSchema", "header")
    files = _Files(engine, "parquet", paths, options)
    names = files.own_names()
    if schema is None:
        return _nullable(files.select([Term("name", name) for name in names]))

    def column(field: StructField) -> Term:
        is_stored = field.name.lower() in map(str.lower, names)
        stored = Term("name", field.name) if is_stored else terms.NULL
        return terms.aliased(terms.cast(stored, field.dataType), field.name)

    return _nullable(files.select(list(map(column, files.own_fields(schema))), schema))


def _text(
    engine: Engine, paths: list[StrPath], schema: StructType | None, options: Options
) -> Node:
    is_whole = options.flag("wholetext")
    options.choice("lineSep", "\n")
    options.ignore("recursiveFileLookup")
    _check_encoding(engine, options)
    options.refuse_others()
    schema = schema or StructType([StructField("value", STRING)])
    least = min(engine.settings.parallelism, 2)
    plans = [
        inputs.whole_texts(engine, path, least, True).values()
        if is_whole
        else inputs.lines(engine, path, least)
        for path in paths
    ]
    lines = partitions.union(plans) if len(plans) > 1 else plans[0]
    cells = lines.then(hosted.each_as_a_row())
    node = hosted.of_plan(cells, schema)
    node.lines = cells.map(functools.partial(make_row, tuple(schema.names)))
    return node


def read(
    engine: Engine,
    format: str,
    paths: list[StrPath],
    schema: StructType | None,
    options: Mapping[str, object],
) -> Node:
    readers = {"csv": _csv, "json": _json, "parquet": _parquet, "text": _text}
    if format not in readers:
        raise UnsupportedError(f"the format {format} is not supported; use {', '.join(readers)}")
    if not paths:
        raise AnalysisException("reading needs a path")
    return readers[format](engine, paths, schema, Options(format, options))
