"""Finds out from a function's bytecode what it takes from outside itself."""

import dis
import functools
import types
from collections.abc import Iterator
from typing import NamedTuple


class Import(NamedTuple):
    module: str
    members: tuple[str, ...] | None
    level: int


class Uses(NamedTuple):
    """Of some code, together with the functions that are defined inside it."""

    # Each is a global's name, and the attributes that are then taken from it.
    paths: list[tuple[str, ...]]
    imports: list[Import]
    strings: list[str]
    # Every global and attribute that it names.
    names: set[str]


def _nested_code(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested_code(constant)


@functools.lru_cache(maxsize=4096)
def uses_of(outermost: types.CodeType) -> Uses:
    uses = Uses([], [], [], set())
    for code in _nested_code(outermost):
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        in_path = False
        for index, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
                uses.paths.append((step.argval,))
                in_path = True
            elif in_path and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                uses.paths[-1] += (step.argval,)
            else:
                in_path = False
            if step.opname == "IMPORT_NAME":
                level, members = steps[index - 2].argval, steps[index - 1].argval
                uses.imports.append(Import(step.argval, members, level))
        uses.strings.extend(text for text in code.co_consts if isinstance(text, str))
        uses.names.update(code.co_names)
    return uses
