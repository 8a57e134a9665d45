"""Writing a DataFrame as a folder of parts, in each of Spark's modes.

The engine publishes a whole folder at once. To add to one that exists, the parts are written into
a hidden folder inside it, and then moved. Their names hold the engine's token, so a script that
resumes replaces what it had added before, and adds nothing twice.
"""

import contextlib
import functools
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from .._driver.engine import Engine
from .._plans.paths import StrPath, engine_path, is_url
from .._shared import steps
from .._shared.program import Sink
from .._shared.steps import Step
from .._shared.syncing import sync_path
from ..errors import AnalysisException, JobError, UnsupportedError
from ..sql import types
from . import nodes, relations, runners, terms
from .codec import Codec
from .nodes import Node
from .options import FORMATS, Options
from .scope import Scope
from .terms import Term, call, form, literal

MODES = ("error", "errorifexists", "append", "overwrite", "ignore")
_SUFFIXES = {"none": "", "uncompressed": "", "gzip": ".gz", "zstd": ".zst"}
_TIME_PATTERNS: dict[type, tuple[str, str]] = {
    types.DateType: ("dateFormat", "yyyy-MM-dd"),
    types.TimestampType: ("timestampFormat", "yyyy-MM-dd'T'HH:mm:ss.SSS'Z'"),
    types.TimestampNTZType: ("timestampNTZFormat", "yyyy-MM-dd'T'HH:mm:ss.SSS"),
}

# Writes to a path, and is told whether it may replace what is there.
Save = Callable[[str, bool], None]


def _changes_of_strings(separator: bytes, options: Options) -> Iterator[Callable[[Term], Term]]:
    for name, side in (("ltrim", "Leading"), ("rtrim", "Trailing")):
        if options.flag(f"ignore{side}WhiteSpace", True):
            yield functools.partial(call, name)

    def escaped(text: Term) -> Term:
        """In a cell that has quotes, a reader takes two backslashes for one."""
        is_quoted = call("rlike", text, literal(rf'["\r\n\x{separator.hex()}]'))
        test = call("and", call("contains", text, literal("\\")), is_quoted)
        return form("case", test, call("replace", text, literal("\\"), literal("\\\\")), text)

    if options.choice("escape", "\\", '"') == "\\":
        yield escaped


def _as_text(
    node: Node, format: str, separator: bytes, folders: list[str], options: Options
) -> Node:
    patterns = {kind: options.text(*option) for kind, option in _TIME_PATTERNS.items()}
    null = options.text("nullValue") if format == "csv" else ""
    changes = list(_changes_of_strings(separator, options)) if format == "csv" else []

    def cell(column: Term, kind: types.DataType) -> Term:
        if type(kind) in patterns:
            column = call("date_format", column, literal(patterns[type(kind)]))
        if format != "csv":
            return column
        if not isinstance(kind, types.AtomicType | types.NullType):
            raise AnalysisException(f"CSV cannot hold {kind.simpleString()}; use to_json()")
        if null or isinstance(kind, types.DoubleType | types.FloatType):
            column = terms.cast(column, types.StringType())
        for change in changes if isinstance(kind, types.StringType) else ():
            column = change(column)
        return call("coalesce", column, literal(null)) if null else column

    pairs = zip(relations.columns_of(node), node.schema)
    cells = [
        c if f.name in folders else terms.aliased(cell(c, f.dataType), f.name) for c, f in pairs
    ]
    return relations.select(node, cells)


def _table_saver(node: Node, format: str, folders: list[str], options: Options) -> Save:
    parts = 0 if folders else node.partitioning.number if node.partitioning else 1
    suffix, separator, has_header = f".{format}", b",", False
    if format == "parquet":
        # Readers find the codec in the file, so zstd serves for any.
        options.ignore("compression", "header", "mergeSchema")
    else:
        suffix += _SUFFIXES[options.choice("compression", *_SUFFIXES)]
        options.choice("encoding", "utf-8", "utf8")
        options.choice("lineSep", "\n")
        has_header = options.flag("header") and format == "csv"
        if format == "csv":
            separator = options.byte("sep", ",")
            options.choice("quote", '"')
        node = _as_text(node, format, separator, folders, options)
    details = FORMATS[format], separator, suffix.encode(), parts, [*map(str.encode, folders)]

    def save(path: str, overwrites: bool) -> None:
        nodes.write(node, os.fsencode(path), *details, has_header, overwrites)

    return save


def _text_saver(node: Node, folders: list[str], options: Options) -> Save:
    suffix = ".txt" + _SUFFIXES[options.choice("compression", *_SUFFIXES)]
    options.choice("lineSep", "\n")
    if folders:
        raise UnsupportedError("text cannot be written with partitionBy(); write CSV")
    if [field.dataType for field in node.schema] != [types.StringType()]:
        raise AnalysisException("text is written from exactly one column, which is a string")

    def save(path: str, overwrites: bool) -> None:
        rows = nodes.plan_of(node).then(Step(steps.map_all, Codec(node.schema).unpack_each))
        lines = rows.map(runners.line_of).write(Sink("lines"), divided=True)
        with node.engine.action():
            lines.save(os.fsencode(path), suffix)

    return save


def _replaced_parts(folder: Path) -> list[Path]:
    """Refuses a folder with other files: readers would take them for rows of the new output."""
    parts = []
    for entry in sorted(folder.iterdir()) if folder.is_dir() else ():
        if "=" in entry.name and entry.is_dir() and not entry.is_symlink():
            parts += _replaced_parts(entry)
        elif entry.name.startswith("part-") and not entry.is_dir():
            parts.append(entry)
        elif not entry.name.startswith(("_", ".")):
            raise AnalysisException(
                f"{folder} holds {entry.name}, which is not a part; "
                "move that or name another output"
            )
    return parts


def _add_parts(engine: Engine, path: str, save: Save, replaced: str) -> None:
    """Older parts are `replaced` "nowhere", "everywhere", or in the "folders" that get new ones."""
    if is_url(path):
        raise UnsupportedError(f"{path}: this mode needs a folder on this machine")
    mark = f"-{engine.token}-{len(engine.additions)}"
    engine.additions.append(mark)
    top = Path(path)
    staging = top / f"_adding{mark}"
    stale = _replaced_parts(top) if replaced == "everywhere" else []
    if not top.is_dir():
        top.mkdir()
        sync_path(top.parent)
    shutil.rmtree(staging, ignore_errors=True)
    save(str(staging), True)

    fresh = [file.relative_to(staging) for file in staging.rglob("part-*")]
    try:
        for folder in {file.parent for file in fresh} if replaced == "folders" else ():
            stale += _replaced_parts(top / folder)
    except AnalysisException:
        shutil.rmtree(staging)
        raise
    stale += top.rglob(f"part-*{mark}.*")
    for old in set(stale):
        old.unlink()
    for file in fresh:
        stem, dot, extensions = file.name.partition(".")
        (top / file.parent).mkdir(parents=True, exist_ok=True)
        (staging / file).rename(top / file.parent / f"{stem}{mark}{dot}{extensions}")
    shutil.rmtree(staging)

    changed = [*fresh, *(old.relative_to(top) for old in stale)]
    for folder in {folder for file in changed for folder in file.parents}:
        sync_path(top / folder)
    (top / "_SUCCESS").touch()
    sync_path(top)


def check_not_half_appended(engine: Engine, files: Iterable[str]) -> None:
    """A script that reads a folder and then adds to it must not read its own earlier addition."""
    token = f"-{engine.token}-"
    for file in files:
        if token in file and not any(f"{mark}." in file for mark in engine.additions):
            raise AnalysisException(
                f"{file} was added by an interrupted start of this script, after this point; "
                f"remove the files with {engine.token} in their names, and run it again"
            )


def write(
    node: Node,
    path: StrPath,
    format: str,
    mode: str,
    folders: list[str],
    given: Mapping[str, object],
) -> None:
    if format not in (*FORMATS, "text"):
        raise UnsupportedError(
            f"the format {format} is not supported; use {', '.join(FORMATS)}, text"
        )
    scope = Scope(node)
    if repeated := [name for name in node.schema.names if len(scope.named(name)) > 1]:
        raise AnalysisException(f"cannot write two columns named {repeated[0]}")
    if missing := [name for name in folders if not scope.named(name)]:
        raise AnalysisException(f"there is no column {missing[0]} to partition by")
    folders = [node.attributes[scope.named(name)[0]].name for name in folders]

    options = Options(format, given)
    is_dynamic = options.choice("partitionOverwriteMode", "static", "dynamic") == "dynamic"
    if format == "text":
        save = _text_saver(node, folders, options)
    else:
        save = _table_saver(node, format, folders, options)
    options.refuse_others()

    path = engine_path(path)
    if not is_url(path):
        os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
    if mode == "append":
        _add_parts(node.engine, path, save, "nowhere")
    elif mode == "overwrite" and (format == "text" or (is_dynamic and folders)):
        _add_parts(node.engine, path, save, "folders" if folders else "everywhere")
    else:
        with _unless_it_exists(is_excused=mode == "ignore"):
            save(path, mode == "overwrite")


@contextlib.contextmanager
def _unless_it_exists(is_excused: bool) -> Iterator[None]:
    try:
        yield
    except JobError as error:
        path, exists, _ = str(error).partition(" already exists; ")
        if not exists:
            raise
        if not is_excused:
            problem = f'[PATH_ALREADY_EXISTS] {path} already exists; use mode("overwrite")'
            raise AnalysisException(problem) from None
