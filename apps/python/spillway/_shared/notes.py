"""Notes of the files that functions have read, which last from one start to the next.

Which files a function reads is known only once it has run, yet its work may be reused only while
they are unchanged. So workers note each file in the work directory, and sync their notes before
a task commits. The next start checks them before it gives the program an identity.

A file of notes is named FINGERPRINT-GENERATION-WRITER.note. An entry is a stamp, a space, a path
and a NUL. A program's generation is the first one without an outdated entry, and is part of its
identity. Nothing is ever rewritten, so a crash at any moment leaves the notes true.

A path is noted as the function gave it, so that a relative one still holds after a move.
"""

import os
import stat
from collections.abc import Iterable, Iterator

from .syncing import sync_path

SUFFIX = ".note"
# Up to this size a file is known by its content, so it may be copied or written again.
LARGEST_HASHED = 16 << 20
# Starts the path of a module below the script's own folder.
BY_SCRIPT = "//script/"


def _digest(pieces: Iterable[bytes]) -> str:
    # Few functions read files, so the fork server starts without this.
    import hashlib

    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


def stamp_of(path: str) -> str:
    """Return a word that changes when the file does, or the list of a directory's names."""
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            return _digest([os.fsencode("/".join(sorted(os.listdir(path))))])
        if not stat.S_ISREG(status.st_mode):
            # A pipe or a device never gives the same bytes twice.
            return os.urandom(8).hex()
        if status.st_size > LARGEST_HASHED:
            return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
        with open(path, "rb") as file:
            return _digest(iter(lambda: file.read(1 << 16), b""))
    except OSError as error:
        return f"error:{error.errno}"


def name_of_module(path: str, script_folder: str) -> str:
    folder = os.path.join(script_folder, "")
    return BY_SCRIPT + path.removeprefix(folder) if path.startswith(folder) else path


def locate(name: str, script_folder: str, current_directory: str) -> str:
    """Return the path that a noted name stands for in this start."""
    if name.startswith(BY_SCRIPT):
        return os.path.join(script_folder, name.removeprefix(BY_SCRIPT))
    return os.path.join(current_directory, name)


def entries(notes: str) -> Iterator[tuple[str, str]]:
    """Yield each path in a file of notes, with its stamp."""
    with open(notes, "rb") as file:
        # What follows the last NUL was torn by a crash, so no commit relies on it.
        *whole, _ = file.read().split(b"\0")
    for entry in filter(None, whole):
        stamp, _, path = os.fsdecode(entry).partition(" ")
        yield path, stamp


class Writer:
    """One process's notes for one program."""

    def __init__(self, directory: str, prefix: str) -> None:
        self._directory = directory
        self._path = os.path.join(directory, prefix + os.urandom(8).hex() + SUFFIX)
        self._is_synced = True

    def add_entries(self, noted: Iterable[tuple[str, str]]) -> None:
        with open(self._path, "ab") as file:
            file.writelines(os.fsencode(f"{stamp} {name}\0") for name, stamp in noted)
        self._is_synced = False

    def sync(self) -> None:
        if self._is_synced:
            return
        for path in (self._path, self._directory):
            sync_path(path)
        self._is_synced = True
