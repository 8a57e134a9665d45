"""Checks the files that a program read in earlier starts. _shared/notes.py tells the scheme."""

import collections
import os
from collections.abc import Callable

from .._shared import notes
from ..errors import JobError


class Generations:
    def __init__(self, directory: str, restart: bool, notice: Callable[[str], None]) -> None:
        self._notice = notice
        # The files of notes that earlier starts left, by the start of their names.
        self._earlier: dict[str, list[str]] = collections.defaultdict(list)
        # The prefixes that were found up to date since the last action.
        self._trusted: set[str] = set()
        for name in os.listdir(directory):
            if not name.endswith(notes.SUFFIX):
                continue
            if restart:
                os.unlink(os.path.join(directory, name))
            else:
                self._earlier[name[: name.rfind("-") + 1]].append(os.path.join(directory, name))

    def _changed_file(self, prefix: str) -> str | None:
        noted = {entry for file in self._earlier.get(prefix, ()) for entry in notes.entries(file)}
        for path, stamp in sorted(noted):
            if notes.stamp_of(path) != stamp:
                return path
        return None

    def prefix_for(self, digest: bytes) -> str:
        """Return how the names of the program's notes begin, which includes its generation."""
        generation = 0
        last_change = None
        while changed := self._changed_file(prefix := f"{digest[:16].hex()}-{generation}-"):
            generation += 1
            last_change = changed
        if prefix in self._earlier:
            self._trusted.add(prefix)
        elif last_change is not None:
            self._notice(f"{last_change} has changed; redoing the work that read it")
        return prefix

    def check_before_action(self) -> None:
        """A shuffle gets its identity when it is defined, and the script may write files since."""
        while self._trusted:
            if changed := self._changed_file(self._trusted.pop()):
                raise JobError(
                    f"{changed} changed after the work that read it was chosen for reuse; "
                    "run the script again, or with --restart"
                )
