"""Windows: which rows a window function sees, and in which order."""

from __future__ import annotations

import sys
from typing import Any

from .._frames import terms
from .._frames.terms import Term, form

UNBOUNDED = sys.maxsize


def _edge(offset: int) -> Term:
    direction = (offset > 0) - (offset < 0)
    if not 0 < abs(offset) < UNBOUNDED:
        return form("edge", number=direction)
    return form("edge", terms.literal(abs(offset)), number=direction)


class WindowSpec:
    def __init__(
        self,
        partition: tuple[Term, ...] = (),
        order: tuple[Term, ...] = (),
        frame: tuple[Term, ...] = (),
    ) -> None:
        self._partition = partition
        self._order = order
        self._frame = frame

    def _over(self, function: Term) -> Term:
        keys = form("list", *self._partition), form("list", *self._order)
        return form("over", function, *keys, *self._frame)

    def _framed(self, unit: str, start: int, end: int) -> WindowSpec:
        frame = form("frame", _edge(start), _edge(end), subject=unit)
        return WindowSpec(self._partition, self._order, (frame,))

    def partitionBy(self, *cols: Any) -> WindowSpec:
        """A row sees only the rows that agree with it in these columns."""
        return WindowSpec(tuple(terms.named_terms(cols)), self._order, self._frame)

    def orderBy(self, *cols: Any) -> WindowSpec:
        """Without a frame, a row then sees those up to itself and its equals."""
        order = tuple(map(terms.sort_key, terms.named_terms(cols)))
        return WindowSpec(self._partition, order, self._frame)

    def rowsBetween(self, start: int, end: int) -> WindowSpec:
        """A row sees those from `start` to `end` places after it. Earlier ones are negative."""
        return self._framed("rows", start, end)

    def rangeBetween(self, start: int, end: int) -> WindowSpec:
        """The same by the value of the one column that orders the window."""
        return self._framed("range", start, end)


class Window:
    """Each method starts a WindowSpec."""

    unboundedPreceding = -UNBOUNDED - 1
    unboundedFollowing = UNBOUNDED
    currentRow = 0

    partitionBy = staticmethod(WindowSpec().partitionBy)
    orderBy = staticmethod(WindowSpec().orderBy)
    rowsBetween = staticmethod(WindowSpec().rowsBetween)
    rangeBetween = staticmethod(WindowSpec().rangeBetween)
