"""Sees, through an audit hook, which files the user's functions read, and notes them.

Python raises an event for each file that it opens, each directory that it lists and each command
that it starts. A library that opens a file in C raises none, and is not seen.
"""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from typing import Any

from .._shared import notes
from .._shared.program import Config
from .._shared.tracebacks import PACKAGE_FOLDER
from .preload import imported_by_worker

# These are the state of the machine, and never the same twice.
_SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/")
# What these modules read is code, which a fingerprint covers more precisely than a stamp would.
_READERS_OF_CODE = ("importlib", "_frozen_importlib", "_frozen_importlib_external", "zipimport")
_READERS_OF_SOURCE = ("linecache", "tokenize")
# After this many the set starts again, and a file that is read again is noted again.
MOST_PATHS_REMEMBERED = 1 << 14

_EVENTS = frozenset({"open", "os.listdir", "os.scandir", "sqlite3.connect", "subprocess.Popen"})


class Reads:
    """What one process has read on behalf of one program."""

    def __init__(self, config: Config, prefix: str) -> None:
        self._writer = notes.Writer(config.work_directory, prefix)
        self._fingerprinted_modules = {"__main__", "__mp_main__", *config.surroundings.own_modules}
        self._directory = config.surroundings.current_directory
        self._script_folder = config.script_folder
        self._known: set[str] = set()
        # Added files are part of every identity already.
        added = (config.surroundings.added_files_folder, *config.surroundings.added_files.values())
        folders = filter(None, (config.work_directory, *added))
        self._ignored = (
            *_SYSTEM_FOLDERS,
            *config.library_folders,
            *(os.path.join(folder, "") for folder in folders),
        )

    def see(self, name: object, is_output: bool = False, is_module: bool = False) -> None:
        """Note a file, unless this process wrote it first. `name` may also be a descriptor."""
        if not isinstance(name, (str, bytes, os.PathLike)):
            return
        path = noted = os.fsdecode(name)
        if not os.path.isabs(path):
            path = os.path.join(os.getcwd(), path)
            noted = noted if os.getcwd() == self._directory else path
        if path in self._known or "\0" in path or (path + "/").startswith(self._ignored):
            return
        if len(self._known) == MOST_PATHS_REMEMBERED:
            self._known.clear()
        self._known.add(path)
        if is_module:
            noted = notes.name_of_module(path, self._script_folder)
        if not is_output:
            self._writer.add_entries([(noted, notes.stamp_of(path))])

    def _see_modules(self) -> None:
        """Note the modules that the driver never imported, and so could not fingerprint."""
        for name in imported_by_worker():
            module = sys.modules.get(name)
            if name.partition(".")[0] not in self._fingerprinted_modules:
                # Not by getattr(), which would wake a module that loads lazily.
                with contextlib.suppress(AttributeError):
                    members = object.__getattribute__(module, "__dict__")
                    self.see(members.get("__file__"), is_module=True)

    def commit(self) -> None:
        """Make the notes durable, ahead of the task's own commit."""
        self._see_modules()
        self._writer.sync()


_by_prefix: dict[str, Reads] = {}
# A task may chain several programs. The stage depends on them all, so any one's notes will do.
_watching: list[Reads] = []


def _files_of_command(executable: Any, words: Any, directory: Any) -> list[str]:
    """The program, and the words that name files: its script, say."""
    import shutil

    candidates = [shutil.which(os.fsdecode(executable)) or os.fsdecode(executable)]
    for word in [words] if isinstance(words, (str, bytes, os.PathLike)) else words:
        # A shell gets a whole command line as one word.
        candidates += [os.fsdecode(word), *os.fsdecode(word).split()]
    paths = (os.path.join(os.fsdecode(directory or ""), candidate) for candidate in candidates)
    return list(filter(os.path.isfile, paths))


def _is_users_call() -> bool:
    """Whether the code that raised the event, two frames up, reads data for the user."""
    caller = sys._getframe(2)
    package = str(caller.f_globals.get("__name__")).partition(".")[0]
    if package in _READERS_OF_CODE or package in _READERS_OF_SOURCE:
        return False
    return not caller.f_code.co_filename.startswith(PACKAGE_FOLDER)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not _watching or sys._getframe().f_back is None:
        return
    if not _is_users_call():
        return
    reads = _watching[-1]
    if event == "open":
        name, _, flags = arguments
        reads.see(name, is_output=bool(flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL)))
    elif event == "subprocess.Popen":
        for path in _files_of_command(*arguments[:3]):
            reads.see(path)
    else:
        reads.see(os.curdir if arguments[0] is None else arguments[0])


@functools.cache
def _install_hook() -> None:
    sys.addaudithook(_audit)


@contextlib.contextmanager
def watch(config: Config, prefix: str) -> Iterator[Reads]:
    _install_hook()
    if prefix not in _by_prefix:
        _by_prefix[prefix] = Reads(config, prefix)
    reads = _by_prefix[prefix]
    _watching.append(reads)
    try:
        yield reads
    finally:
        _watching.remove(reads)
