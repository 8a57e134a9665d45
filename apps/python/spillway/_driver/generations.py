"""Checks the files that a program read in earlier starts. _shared/notes.py tells the scheme."""

import collections
import os
from collections.abc import Callable

from .._shared import notes
from ..errors import JobError


def _files_by_prefix(directory: str) -> dict[str, list[str]]:
    files = collections.defaultdict(list)
    for name in os.listdir(directory):
        if name.endswith(notes.SUFFIX):
            files[name[: name.rfind("-") + 1]].append(os.path.join(directory, name))
    return files


class Generations:
    def __init__(
        self, directory: str, script_folder: str, restart: bool, notice: Callable[[str], None]
    ) -> None:
        self._script_folder = script_folder
        self._directory = directory
        self._notice = notice
        self._used: set[str] = set()
        # The files of notes that earlier starts left, by the start of their names.
        self._earlier = _files_by_prefix(directory)
        # The prefixes that were found up to date since the last action, and in which directory.
        self._trusted: set[tuple[str, str]] = set()
        while restart and self._earlier:
            for path in self._earlier.popitem()[1]:
                os.unlink(path)

    def _changed_file(self, prefix: str, current_directory: str) -> str | None:
        noted = {entry for file in self._earlier.get(prefix, ()) for entry in notes.entries(file)}
        for name, stamp in sorted(noted):
            path = notes.locate(name, self._script_folder, current_directory)
            if notes.stamp_of(path) != stamp:
                return path
        return None

    def prefix_for(self, digest: bytes) -> str:
        """Return how the names of the program's notes begin, which includes its generation."""
        name = digest[:16].hex()
        # Lower ones have been compacted away, along with their work.
        known = (int(prefix.split("-")[1]) for prefix in self._earlier if prefix.startswith(name))
        generation = min(known, default=0)
        last_change = None
        while changed := self._changed_file(prefix := f"{name}-{generation}-", os.getcwd()):
            generation += 1
            last_change = changed
        if prefix in self._earlier:
            self._trusted.add((prefix, os.getcwd()))
        elif last_change is not None:
            self._notice(f"{last_change} has changed; redoing the work that read it")
        self._used.add(prefix)
        return prefix

    def first_of_all_starts(self, name: str, word: str) -> str:
        """Return the word that the first start gave. It is kept in the name of an empty note."""
        prefix = f"{name}-0-"
        for path in self._earlier.get(prefix, ()):
            return os.path.basename(path).removeprefix(prefix).removesuffix(notes.SUFFIX)
        with open(os.path.join(self._directory, prefix + word + notes.SUFFIX), "wb"):
            return word

    def compact(self) -> None:
        """Leave one file of notes for each program in use. Others' work must be gone already."""
        files = _files_by_prefix(self._directory) if os.path.isdir(self._directory) else {}
        # Newest last, so that a crash leaves no gap below a generation that is in use.
        for prefix, paths in sorted(files.items(), key=lambda item: int(item[0].split("-")[1])):
            if prefix in self._used and len(paths) == 1:
                continue
            if prefix in self._used:
                writer = notes.Writer(self._directory, prefix)
                writer.add_entries({entry for path in paths for entry in notes.entries(path)})
                writer.sync()
            for path in paths:
                os.unlink(path)

    def check_before_action(self) -> None:
        """A shuffle gets its identity when it is defined, and the script may write files since."""
        while self._trusted:
            if changed := self._changed_file(*self._trusted.pop()):
                raise JobError(
                    f"{changed} changed after the work that read it was chosen for reuse; "
                    "run the script again, or with --restart"
                )
