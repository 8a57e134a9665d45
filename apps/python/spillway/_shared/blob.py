"""Bytes that tasks need: inside their configuration if few, else in the work directory."""

import contextlib
import os

# A configuration counts against the budget for as long as the job lasts.
LARGEST_INLINE = 8 << 10


class Blob:
    def __init__(self, data: bytes, directory: str, unique: bool = False) -> None:
        """Blobs with the same bytes share a file. Only one that is `unique` may be removed."""
        import hashlib

        self.digest = os.urandom(16).hex() if unique else hashlib.sha256(data).hexdigest()
        self._inline = data if len(data) <= LARGEST_INLINE else None
        self._path = os.path.join(directory, f"blob-{self.digest}.scratch")
        if self._inline is None and not os.path.exists(self._path):
            unfinished = os.path.join(directory, "unfinished-blob.scratch")
            with open(unfinished, "wb") as file:
                file.write(data)
            os.rename(unfinished, self._path)

    def read(self, start: int = 0, end: int | None = None) -> bytes:
        if self._inline is not None:
            return self._inline[start:end]
        with open(self._path, "rb") as file:
            file.seek(start)
            return file.read(-1 if end is None else end - start)

    def remove(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._path)
