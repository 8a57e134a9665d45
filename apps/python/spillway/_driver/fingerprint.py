"""Digests of functions that are the same in every start, unless their meaning has changed.

A pickle will not do. It holds line numbers, so an edit would change every function below it.
It lists sets in the order of this start's hashes. And it names the functions of the user's
own modules without saying what they do.

So a value is pickled into a hash, and each object that pickles badly is replaced with a
description, which is pickled in turn. Equal digests must imply equal behaviour. Where that cannot
be promised, the fingerprint has an obstacle, and the work is never reused.
"""

import collections
import functools
import hashlib
import importlib.util
import itertools
import os
import pickle
import sys
import types
from typing import Any, NamedTuple

from .._shared.copying import CACHED_FUNCTION, singletons
from ..errors import NotResumable
from .bytecode import Import, uses_of
from .libraries import file_stamp, is_library, is_library_file, library_stamp

_PLAIN_TYPES = frozenset({str, bytes, int, float, bool, tuple, list, dict, type(None)})
# What these reach cannot be told from the code that calls them.
_OPAQUE_BUILTINS = frozenset({"eval", "exec", "globals", "__import__"})
# Members of a class that are caches, or depend on its place in its file.
_INCIDENTAL_MEMBERS = frozenset(
    {"__dict__", "__weakref__", "__doc__", "__slotnames__", "__firstlineno__", "_abc_impl"}
    # From Python 3.14, annotations are computed by a function, which sees the class's namespace.
    | {"__annotate__", "__annotate_func__", "__annotations_cache__", "__classdictcell__"}
)
# Objects that cannot be pickled, or only by name, and the attributes that describe each.
_DESCRIBED_BY_ATTRIBUTES = {
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset", "fdel"),
    functools.cached_property: ("func",),
    types.MethodType: ("__func__", "__self__"),
    CACHED_FUNCTION: ("__wrapped__",),
    types.MemberDescriptorType: ("__name__",),
    types.GetSetDescriptorType: ("__name__",),
    type(collections.namedtuple("Pair", "first").first): ("__doc__",),  # type: ignore
}
# Objects that cannot be pickled, and have no bearing on a result.
_INERT_TYPES = frozenset({"_thread.lock", "_thread.RLock", "_thread._local"})
# Before Python 3.12, hash(None) is an address, which is random in a relocatable interpreter.
_HASH_OF_NONE_VARIES = sys.version_info < (3, 12) and id(None) >= 1 << 32


class Fingerprint(NamedTuple):
    digest: bytes
    # Why the digest is not to be trusted, as a clause for a notice.
    obstacle: str | None
    # Every global and attribute that the user's code names.
    names: set[str]


class _Findings:
    """What all the digesters of one fingerprint share."""

    def __init__(self) -> None:
        self.obstacle: str | None = None
        self.names: set[str] = set()
        self.latest_function = "a function"
        self.singletons = singletons()

    def object_to(self, reason: str) -> None:
        self.obstacle = self.obstacle or reason


def fingerprint(value: object) -> Fingerprint:
    findings = _Findings()
    digest = b""
    try:
        digest = _Digester({}, findings).digest(value)
    except Exception as error:  # noqa: BLE001
        # Pickling runs users' code, which may refuse in any way.
        findings.object_to(f"{findings.latest_function} uses what has no fingerprint ({error})")
    return Fingerprint(digest, findings.obstacle, findings.names)


def _title(function: types.FunctionType) -> str:
    code = function.__code__
    return f"{function.__name__} ({os.path.basename(code.co_filename)}:{code.co_firstlineno})"


def _resolve(path: tuple[str, ...], namespace: dict[str, Any]) -> object:
    """Follow the path into the user's modules, so that their other functions do not count."""
    value = namespace.get(path[0])
    for name in path[1:]:
        if not isinstance(value, types.ModuleType) or is_library(value.__name__):
            break
        value = getattr(value, name, None)
    return value


def _imported(statement: Import, namespace: Any) -> object:
    """Import a module of the user's, to describe it. An installed one only gets a stamp."""
    if statement.level == 0:
        spec = importlib.util.find_spec(statement.module.partition(".")[0])
        if spec is None or is_library_file(spec.origin or ""):
            return file_stamp(spec.origin if spec else None)
    return __import__(statement.module, namespace, None, statement.members or (), statement.level)


def _cell_contents(cell: types.CellType) -> tuple[object, ...]:
    try:
        return (cell.cell_contents,)
    except ValueError:
        return ()


def _check_builtins(function: types.FunctionType, findings: _Findings) -> None:
    used = {path[0] for path in uses_of(function.__code__).paths} - function.__globals__.keys()
    for name in sorted(used & _OPAQUE_BUILTINS):
        findings.object_to(f"{_title(function)} uses {name}()")
    # What a __hash__() returns stays in its process, or in a shuffle that forbids its own reuse.
    if "hash" in used and function.__name__ != "__hash__" and _HASH_OF_NONE_VARIES:
        findings.object_to(f"{_title(function)} uses hash(), which varies before Python 3.12")


def _describe_function(function: types.FunctionType, findings: _Findings) -> object:
    namespace = function.__globals__
    home = namespace.get("__name__", "")
    code = function.__code__
    is_installed = is_library(home)
    if is_installed and namespace.get(function.__qualname__) is function:
        return library_stamp(home), function.__qualname__
    if is_installed and isinstance(vars(function).get("registry"), types.MappingProxyType):
        # Made by functools.singledispatch(), whose closure also holds a cache.
        return vars(function)["registry"]
    cells = [_cell_contents(cell) for cell in function.__closure__ or ()]
    description = [code, cells, function.__defaults__, function.__kwdefaults__, vars(function)]
    if is_installed:
        return library_stamp(home), description
    uses = uses_of(code)
    if not code.co_filename.startswith("<"):
        findings.latest_function = _title(function)
    if function.__name__ != "__hash__":
        findings.names |= uses.names
    _check_builtins(function, findings)
    resolved = [_resolve(path, namespace) for path in uses.paths]
    imported = [_imported(statement, namespace) for statement in uses.imports]
    variables = []
    if not uses.names.isdisjoint({"environ", "getenv"}):
        # Any string within the function's reach may be the name of a variable that it reads.
        reach = [*uses.strings, *resolved, *itertools.chain(*cells), *(function.__defaults__ or ())]
        variables = [os.environ.get(name) for name in reach if type(name) is str and name.isascii()]
    return description, resolved, imported, variables


def _describe_code(code: types.CodeType) -> object:
    return (
        code.co_code,
        code.co_consts,
        code.co_names,
        code.co_varnames,
        code.co_freevars,
        code.co_flags,
        (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount),
        getattr(code, "co_exceptiontable", None),
    )


def _annotations(kind: type) -> object:
    if sys.version_info >= (3, 14):
        import annotationlib

        return annotationlib.get_annotations(kind, format=annotationlib.Format.STRING)
    return vars(kind).get("__annotations__")


def _describe_class(kind: type) -> object:
    if is_library(kind.__module__):
        return library_stamp(kind.__module__), kind.__qualname__
    members = [item for item in vars(kind).items() if item[0] not in _INCIDENTAL_MEMBERS]
    return kind.__qualname__, type(kind), kind.__bases__, members, _annotations(kind)


def _describe_module(module: types.ModuleType) -> object:
    if is_library(module.__name__):
        return library_stamp(module.__name__)
    return module.__name__, sorted(item for item in vars(module).items() if item[0][:2] != "__")


class _Digester(pickle.Pickler):
    def __init__(self, seen: dict[int, tuple[int, object]], findings: _Findings) -> None:
        self._hash = hashlib.sha256()
        # The number of each object that has been described, by its id().
        self._seen = seen
        self._findings = findings
        super().__init__(types.SimpleNamespace(write=self._hash.update), protocol=4)

    def digest(self, value: object) -> bytes:
        self.dump(value)
        return self._hash.digest()

    def _describe_set(self, items: set[Any] | frozenset[Any]) -> object:
        if all(type(item) in (str, int, bytes) for item in items):
            return sorted(map(repr, items))
        return sorted(_Digester(dict(self._seen), self._findings).digest(item) for item in items)

    def _ask(self, value: Any) -> object:
        """For this package's objects, which know their own identity."""
        try:
            return value._identity_for_resume()
        except NotResumable as refusal:
            self._findings.object_to(str(refusal))
            return ()

    def _describe(self, value: Any) -> object:
        """Return None for an object whose pickle will do."""
        kind = type(value)
        if hasattr(kind, "_identity_for_resume"):
            return self._ask(value)
        if kind in (set, frozenset):
            return self._describe_set(value)
        if kind is types.FunctionType:
            return _describe_function(value, self._findings)
        if kind is types.CodeType:
            return _describe_code(value)
        if isinstance(value, type):
            return _describe_class(value)
        if isinstance(value, types.ModuleType):
            return _describe_module(value)
        if kind in _DESCRIBED_BY_ATTRIBUTES:
            return [getattr(value, name) for name in _DESCRIBED_BY_ATTRIBUTES[kind]]
        if kind is types.MappingProxyType:
            return dict(value)
        if kind is types.BuiltinFunctionType and isinstance(value.__self__, types.ModuleType):
            return library_stamp(value.__self__.__name__), value.__name__
        if kind.__module__ == "_thread" and f"_thread.{kind.__name__}" in _INERT_TYPES:
            return ()
        if kind.__module__ in ("typing", "annotationlib"):
            # Type variables and forward references are pickled by name, or not at all.
            return repr(value)
        return self._findings.singletons.get(id(value))

    def persistent_id(self, value: Any) -> object:
        if type(value) in _PLAIN_TYPES:
            return None
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        description = self._describe(value)
        if description is None:
            return None
        # The value is kept so that no other can get its address.
        self._seen[id(value)] = len(self._seen), value
        return type(value).__name__, description
