"""The values of a key that are too many for memory."""

import os
from collections.abc import Iterator
from typing import Any

from .._shared.codec import decode_all


class SpilledValues:
    """The values as they were stored, in a file that is deleted with this object."""

    def __init__(self, directory: str) -> None:
        # In case opening fails: __del__() is called all the same.
        self._descriptor = -1
        path = os.path.join(directory, f"group-{os.urandom(8).hex()}.scratch")
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        os.unlink(path)
        self._piece_sizes: list[int] = []
        self._count = 0

    def __del__(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)

    def append(self, piece: bytes, count: int) -> None:
        with open(self._descriptor, "ab", closefd=False) as file:
            file.write(piece)
        self._piece_sizes.append(len(piece))
        self._count += count

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Any]:
        offset = 0
        for size in self._piece_sizes:
            yield from decode_all(os.pread(self._descriptor, size, offset))
            offset += size
