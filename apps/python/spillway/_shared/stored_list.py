"""A collection of the driver's, as workers read it."""

import itertools
from collections.abc import Iterator
from typing import Any

from .blob import Blob
from .codec import decode_all


class StoredList:
    """A blob of chunks. Each chunk consists of pieces, and each piece is an encoded list."""

    def __init__(self, blob: Blob, chunks: list[list[bytes]], identity: object) -> None:
        self._blob = blob
        self._identity = identity
        self._first_pieces = [0, *itertools.accumulate(map(len, chunks))]
        self._offsets = [0, *itertools.accumulate(map(len, itertools.chain.from_iterable(chunks)))]

    def _piece(self, number: int) -> Any:
        return decode_all(self._blob.read(self._offsets[number], self._offsets[number + 1]))[0]

    def chunk(self, number: int) -> Iterator[Any]:
        pieces = range(self._first_pieces[number], self._first_pieces[number + 1])
        return itertools.chain.from_iterable(map(self._piece, pieces))

    def _identity_for_resume(self) -> object:
        return self._identity
