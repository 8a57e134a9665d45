"""Digests of functions that are the same in every start, unless their meaning has changed.

A pickle will not do. It holds line numbers, so an edit would change every function below it.
It lists sets in the order of this start's hashes. And it names the functions of the user's
own modules without saying what they do.
"""

import dis
import functools
import hashlib
import importlib.util
import os
import pickle
import site
import sys
import sysconfig
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

_PLAIN_TYPES = frozenset({str, bytes, int, float, bool, tuple, list, dict, type(None)})
# What these reach cannot be told from the code that calls them.
_OPAQUE_BUILTINS = frozenset({"eval", "exec", "globals", "__import__"})
# Caches, and what depends on a class's place in its file.
_INCIDENTAL_MEMBERS = frozenset(
    {"__dict__", "__weakref__", "__doc__", "__slotnames__", "__firstlineno__", "_abc_impl"}
)
_WRAPPED_FUNCTIONS = {
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset", "fdel"),
    functools.cached_property: ("func",),
    types.MethodType: ("__func__", "__self__"),
    type(functools.cache(len)): ("__wrapped__",),
}


class Unknowable(Exception):
    """There is no telling whether the object is the same as in another start."""


def fingerprint(value: object) -> bytes:
    """Return a digest of the value, or random bytes if it has none."""
    try:
        return _Digester({}).digest(value)
    except Exception:  # noqa: BLE001
        # Pickling runs users' code, which may refuse in any way.
        return os.urandom(32)


@functools.cache
def _library_folders() -> tuple[str, ...]:
    paths = sysconfig.get_paths()
    folders = [paths[name] for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders += [*site.getsitepackages(), site.getusersitepackages(), os.path.dirname(__file__)]
    return tuple(os.path.join(folder, "") for folder in folders)


def _is_library_file(path: str) -> bool:
    return path.startswith(_library_folders()) or path in ("built-in", "frozen")


def _is_library(name: str | None) -> bool:
    module = sys.modules.get(name or "")
    if module is None or name == "__main__":
        return False
    path = getattr(module, "__file__", None)
    if path is None:
        # Either it is built in, or it is a package without an __init__.py.
        return all(_is_library_file(folder) for folder in getattr(module, "__path__", ()))
    return _is_library_file(path) or path.endswith(".so")


@functools.cache
def file_stamp(path: str | None) -> tuple[int, int] | None:
    """Of the file as it was first seen, which is nearest to when it was imported."""
    if path is None or not os.path.exists(path):
        return None
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def _library_stamp(name: str) -> tuple[Any, ...]:
    return name, file_stamp(getattr(sys.modules[name], "__file__", None))


class _Uses(NamedTuple):
    """What some code, with the functions inside it, reads from outside."""

    # Each is a global's name, and the attributes that are then taken from it.
    paths: list[tuple[str, ...]]
    imports: list[tuple[str, tuple[str, ...] | None, int]]
    variables: list[str]  # of the environment, perhaps


def _nested_code(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested_code(constant)


@functools.lru_cache(maxsize=4096)
def _uses(outermost: types.CodeType) -> _Uses:
    uses = _Uses([], [], [])
    for code in _nested_code(outermost):
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        in_path = False
        for index, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                uses.paths.append((step.argval,))
                in_path = True
            elif in_path and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                uses.paths[-1] += (step.argval,)
            else:
                in_path = False
            if step.opname == "IMPORT_NAME":
                uses.imports.append((step.argval, steps[index - 1].argval, steps[index - 2].argval))
        if "environ" in code.co_names or "getenv" in code.co_names:
            uses.variables.extend(name for name in code.co_consts if isinstance(name, str))
    return uses


def _resolve(path: tuple[str, ...], namespace: dict[str, Any]) -> object:
    """Follow the path into the user's modules, so that their other functions do not count."""
    if path[0] not in namespace:
        if path[0] in _OPAQUE_BUILTINS:
            raise Unknowable
        return hash(("seed", None)) if path[0] == "hash" else None
    value = namespace[path[0]]
    for name in path[1:]:
        if not isinstance(value, types.ModuleType) or _is_library(value.__name__):
            break
        value = getattr(value, name, None)
    return value


def _imported(name: str, members: tuple[str, ...] | None, level: int, namespace: Any) -> object:
    if level == 0:
        spec = importlib.util.find_spec(name.partition(".")[0])
        if spec is None or _is_library_file(spec.origin or ""):
            return file_stamp(spec.origin if spec else None)
    return __import__(name, namespace, None, members or (), level)


def _cell_contents(cell: types.CellType) -> object:
    try:
        return (cell.cell_contents,)
    except ValueError:
        return ()


def _describe_function(function: types.FunctionType) -> object:
    namespace = function.__globals__
    home = namespace.get("__name__", "")
    code = function.__code__
    is_library = _is_library(home)
    if is_library and namespace.get(function.__qualname__) is function:
        return _library_stamp(home), function.__qualname__
    cells = [_cell_contents(cell) for cell in function.__closure__ or ()]
    description = [code, cells, function.__defaults__, function.__kwdefaults__, vars(function)]
    if is_library:
        return _library_stamp(home), description
    uses = _uses(code)
    return (
        description,
        [_resolve(path, namespace) for path in uses.paths],
        [_imported(*statement, namespace) for statement in uses.imports],
        [os.environ.get(name) for name in uses.variables],
    )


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


def _describe_class(kind: type) -> object:
    if _is_library(kind.__module__):
        return _library_stamp(kind.__module__), kind.__qualname__
    members = [item for item in vars(kind).items() if item[0] not in _INCIDENTAL_MEMBERS]
    return kind.__qualname__, type(kind), kind.__bases__, members


def _describe_module(module: types.ModuleType) -> object:
    if _is_library(module.__name__):
        return _library_stamp(module.__name__)
    return module.__name__, sorted(item for item in vars(module).items() if item[0][:2] != "__")


class _Digester(pickle.Pickler):
    """Pickles into a hash, with a description in place of what pickles badly."""

    def __init__(self, seen: dict[int, tuple[int, object]]) -> None:
        self._hash = hashlib.sha256()
        self._seen = seen
        super().__init__(types.SimpleNamespace(write=self._hash.update), protocol=4)

    def digest(self, value: object) -> bytes:
        self.dump(value)
        return self._hash.digest()

    def _describe_set(self, items: set[Any] | frozenset[Any]) -> object:
        if all(type(item) in (str, int, bytes) for item in items):
            return sorted(map(repr, items))
        return sorted(_Digester(dict(self._seen)).digest(item) for item in items)

    def _describe(self, value: Any) -> object:
        kind = type(value)
        if hasattr(kind, "_identity_for_resume"):
            return value._identity_for_resume()
        if kind in (set, frozenset):
            return self._describe_set(value)
        if kind is types.FunctionType:
            return _describe_function(value)
        if kind is types.CodeType:
            return _describe_code(value)
        if isinstance(value, type):
            return _describe_class(value)
        if isinstance(value, types.ModuleType):
            return _describe_module(value)
        if kind in _WRAPPED_FUNCTIONS:
            return [getattr(value, name) for name in _WRAPPED_FUNCTIONS[kind]]
        if kind is types.MappingProxyType:
            return dict(value)
        if kind is types.BuiltinFunctionType and isinstance(value.__self__, types.ModuleType):
            return _library_stamp(value.__self__.__name__), value.__name__
        return None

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
