"""functions.window(): the stretches of time that hold a row."""

import re

from ..errors import AnalysisException
from ..sql import types
from . import terms
from .terms import Term, call, form, literal

_SECOND = 10**6
_UNITS = {"week": 604800, "day": 86400, "hour": 3600, "minute": 60, "second": 1}
_MICROSECONDS = {unit: seconds * _SECOND for unit, seconds in _UNITS.items()}
_MICROSECONDS |= {"millisecond": 1000, "microsecond": 1}
_AMOUNT = re.compile(rf"\s*(-?\d+)\s*({'|'.join(_MICROSECONDS)})s?\s*")


def _length(text: str) -> int:
    amounts = text.lower().removeprefix("interval")
    if not amounts or _AMOUNT.sub("", amounts):
        raise AnalysisException(f"{text!r} is no length of time such as '10 minutes'")
    return sum(int(count) * _MICROSECONDS[unit] for count, unit in _AMOUNT.findall(amounts))


def windows(time: Term, duration: str, slide: str | None, start: str | None) -> Term:
    """It gives rows, as explode() does: none for a null, and several if windows overlap."""
    length = _length(duration)
    step = _length(slide) if slide else length
    if not 0 < step <= length:
        raise AnalysisException("a window must slide by more than nothing, and at most its length")
    moment = call("unix_micros", terms.cast(time, types.TimestampType()))
    into = call("pmod", call("-", moment, literal(_length(start) if start else 0)), literal(step))
    choices = []
    for earlier in range(0, length, step):
        first = call("-", call("-", moment, into), literal(earlier))
        edges = [
            call("timestamp_micros", each) for each in (first, call("+", first, literal(length)))
        ]
        window = call("named_struct", literal("start"), edges[0], literal("end"), edges[1])
        choices.append(form("case", call("<", into, literal(length - earlier)), window))
    return terms.aliased(call("explode", call("array_compact", call("array", *choices))), "window")
