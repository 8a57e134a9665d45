"""cloudpickle, with mends for the objects that it would not copy faithfully to another process."""

import enum
import functools
import importlib
import io
import sys
import typing
from collections.abc import Callable
from typing import Any

import cloudpickle

# Objects of which each process has to use its own. A copy of a hidden generator, which
# `from random import random` leads to, would give every task the same numbers. The markers of
# dataclasses are compared by identity.
_SINGLETONS = {
    "random": ("_inst",),
    "numpy.random.mtrand": ("_rand",),
    "dataclasses": ("MISSING", "_FIELD", "_FIELD_CLASSVAR", "_FIELD_INITVAR"),
}
CACHED_FUNCTION = type(functools.cache(len))


def singletons() -> dict[int, tuple[str, str]]:
    """Map the id() of each to its module and its name there."""
    return {
        id(getattr(sys.modules[module], name)): (module, name)
        for module, names in _SINGLETONS.items()
        for name in names
        if hasattr(sys.modules.get(module), name)
    }


def _member(module: str, name: str) -> object:
    return getattr(importlib.import_module(module), name)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(function)


def _fill_enum(kind: Any, state: tuple[Any, ...]) -> None:
    fill_class, class_state, attributes = state
    fill_class(kind, class_state)
    for name, values in attributes.items():
        vars(kind[name]).update(values)


def _with_members_attributes(kind: type[enum.Enum], reduced: tuple[Any, ...]) -> tuple[Any, ...]:
    """cloudpickle leaves out what an enum's __init__() has stored in its members."""
    make, arguments, state, _, _, fill = reduced
    attributes = {
        name: {key: value for key, value in vars(member).items() if not key.endswith("_")}
        for name, member in kind.__members__.items()
    }
    return make, arguments, (fill, state, attributes), None, None, _fill_enum


def _with_true_names(kind: type, reduced: tuple[Any, ...]) -> tuple[Any, ...]:
    """The copy needs the class's names, since the pickles of its instances use them."""
    make, (metaclass, name, bases, namespace, *identity), *rest = reduced
    # Some versions give the function NamedTuple as a base, from which no copy can be made.
    bases = tuple(tuple if base is typing.NamedTuple else base for base in bases)
    namespace = {**namespace, "__module__": kind.__module__, "__qualname__": kind.__qualname__}
    return make, (metaclass, name, bases, namespace, *identity), *rest


class Pickler(cloudpickle.CloudPickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        # The script's top-level classes that have been copied so far.
        self.script_classes: set[str] = set()
        self._singletons = singletons()

    def _reduce_class(self, kind: type) -> Any:
        reduced = super().reducer_override(kind)
        if reduced is NotImplemented or not reduced[0].__name__.startswith("_make_skeleton"):
            return reduced
        if kind.__module__ == "__main__":
            self.script_classes.add(kind.__qualname__.partition(".")[0])
        if issubclass(kind, enum.Enum):
            return _with_members_attributes(kind, reduced)
        return _with_true_names(kind, reduced)

    def reducer_override(self, value: Any) -> Any:
        kind: Any = type(value)
        if id(value) in self._singletons:
            return _member, self._singletons[id(value)]
        if issubclass(kind, type):
            return self._reduce_class(value)
        # These would be pickled by name, which a worker cannot look up in the script.
        if kind is CACHED_FUNCTION and value.__module__ == "__main__":
            return _cached, (value.__wrapped__, value.cache_parameters())
        if kind is typing.NewType and value.__module__ == "__main__":
            return kind, (value.__name__, value.__supertype__)
        if kind is getattr(typing, "TypeAliasType", None) and value.__module__ == "__main__":
            return kind, (value.__name__, object)
        return super().reducer_override(value)


def dumps(value: object) -> bytes:
    file = io.BytesIO()
    Pickler(file).dump(value)
    return file.getvalue()
