"""The values that the extension leaves to Python: how to pickle them, and what they weigh."""

import contextlib
import numbers
import pickle
import sys
from typing import Any

_MODULES_OF_SMALL_OBJECTS = ("datetime", "_datetime", "zoneinfo")
_TYPES_THAT_TELL_THEIR_SIZE = (numbers.Number, str, bytes, bytearray)


def dumps(value: object) -> bytes:
    """Name classes where possible: cloudpickle would copy a script's into every record."""
    try:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, AttributeError):
        from . import copying

        return copying.dumps(value)


def _array_size(array: Any) -> int:
    """A view keeps all of its base alive, together with the base's other views."""
    base = array.base
    if base is None:
        return sys.getsizeof(array)
    # Two of the references are this function's own.
    share = sys.getsizeof(base) // max(sys.getrefcount(base) - 2, 1)
    return sys.getsizeof(array) + max(share, int(array.nbytes))


def own_size(value: Any) -> tuple[int, bool]:
    """Return the object's bytes, and whether it surely hides no others from the collector."""
    kind = type(value)
    numpy = sys.modules.get("numpy")
    try:
        if numpy is not None and isinstance(value, numpy.ndarray):
            return _array_size(value), not value.dtype.hasobject
        is_plain = isinstance(value, _TYPES_THAT_TELL_THEIR_SIZE)
        return sys.getsizeof(value), is_plain or kind.__module__ in _MODULES_OF_SMALL_OBJECTS
    except Exception:  # noqa: BLE001
        # A user's __sizeof__() may fail in any way.
        return kind.__basicsize__, False


def pickled_size(value: object) -> int:
    """Return 0 for a value that cannot be pickled, which matters only if it is stored."""
    with contextlib.suppress(Exception):
        return len(dumps(value))
    return 0
