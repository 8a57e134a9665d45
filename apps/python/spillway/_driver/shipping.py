"""Pickles programs for workers that have never run the script.

cloudpickle copies the script's functions and classes into a program. Elements are too many for
that: their pickles only name a class, as `__main__.Point`. So each program also carries the
script's definitions that elements may name, and a worker puts them in its own `__main__`.
"""

import contextlib
import io
import re
import sys
import types
from typing import Any

from .._shared import copying
from .._shared.program import Program

_DEFINITIONS = (type, types.FunctionType, copying.CACHED_FUNCTION)


def _script_definitions() -> dict[str, Any]:
    return {
        name: value
        for name, value in list(vars(sys.modules["__main__"]).items())
        if isinstance(value, _DEFINITIONS) and value.__module__ == "__main__"
    }


def _can_travel(value: object) -> bool:
    with contextlib.suppress(Exception):
        copying.dumps(value)
        return True
    return False


class Shipper:
    def __init__(self) -> None:
        # The script's names that occur in the driver's data, and in earlier programs.
        self._named_by_data: set[str] = set()
        self._named_by_programs: set[str] = set()

    def expect_names_in(self, pickles: bytes) -> None:
        """Search for the names, which a pickle spells out after a code and a length."""
        definitions = _script_definitions() if b"__main__" in pickles else {}
        if definitions:
            names = b"|".join(name.encode() for name in definitions)
            found = re.findall(rb"(?s)\x8c.(%s)[.\x94]" % names, pickles)
            self._named_by_data.update(name.decode() for name in set(found))

    def expect_any_class(self) -> None:
        """For pickles that the driver does not see."""
        definitions = _script_definitions().items()
        self._named_by_data.update(name for name, value in definitions if isinstance(value, type))

    def definitions_in_data(self) -> list[object]:
        """A function may call the methods of its elements, so these count in its identity."""
        definitions = _script_definitions()
        return [definitions.get(name) for name in sorted(self._named_by_data)]

    def dumps(self, program: Program) -> bytes:
        """Return the program's pickle, and that of the definitions, which shares its objects."""
        file = io.BytesIO()
        pickler = copying.Pickler(file)
        pickler.dump(program)
        self._named_by_programs |= pickler.script_classes
        names = self._named_by_data | self._named_by_programs
        definitions = {
            name: value
            for name, value in _script_definitions().items()
            # One that cannot travel is missed only if an element needs it.
            if name in pickler.script_classes or (name in names and _can_travel(value))
        }
        pickler.dump(definitions)
        return file.getvalue()
