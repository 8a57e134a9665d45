"""Imports numpy and pandas in the fork server, once a worker has needed them.

Workers are forked anew for each stage, and these imports take longer than a small stage does.
Only libraries that are known to be safe to fork are listed, and their state is reset in a worker.
"""

import contextlib
import importlib
import mmap
import os
import sys

_LIBRARIES = ("numpy", "pandas")

# A byte for each library, in memory that the server shares with its workers.
_wanted = mmap.mmap(-1, len(_LIBRARIES))
_servers_environment = dict(os.environ)


def ask_for_those_in_use(library_folders: tuple[str, ...]) -> None:
    """In a worker. It asks for none that the server would load differently."""
    for index, name in enumerate(_LIBRARIES):
        if _wanted[index] or name not in sys.modules:
            continue
        is_installed = str(sys.modules[name].__file__).startswith(library_folders)
        _wanted[index] = int(is_installed and dict(os.environ) == _servers_environment)


def import_those_wanted() -> None:
    """In the server. After a failure, each worker goes on importing the library itself."""
    for index, name in enumerate(_LIBRARIES):
        if _wanted[index]:
            with contextlib.suppress(Exception):
                importlib.import_module(name)


def reset_after_fork() -> None:
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
