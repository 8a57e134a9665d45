"""Imports into the fork server the common modules that a worker has needed.

Workers are forked anew for each stage, and importing can take longer than a small stage does.
But whatever state a module has is then shared by all later workers. So this is only done for
libraries that are known to be safe to fork, and the one generator among them is seeded again.
"""

import contextlib
import importlib
import mmap
import os
import sys

_SAFE_TO_FORK = frozenset({*sys.stdlib_module_names, "numpy", "pandas", "scipy", "spillway"})
_ROOM_FOR_NAMES = 1 << 16

# The names of the wanted modules, in memory that the server shares with its workers. If two
# workers write at once, a name may come out garbled. That module is then asked for again.
_wanted = mmap.mmap(-1, _ROOM_FOR_NAMES)
_servers_environment = dict(os.environ)
_servers_modules: set[str] = set()


def imported_by_worker() -> list[str]:
    """Return the modules that this process has not inherited, or all if it is the driver."""
    return [name for name in list(sys.modules) if name not in _servers_modules]


def _is_safe(name: str) -> bool:
    return name.partition(".")[0] in _SAFE_TO_FORK


def ask_for_those_in_use(library_folders: tuple[str, ...]) -> None:
    """In a worker. It asks for nothing that the server would load differently."""
    names = [
        name
        for name in filter(_is_safe, imported_by_worker())
        if (getattr(sys.modules.get(name), "__file__", None) or "").startswith(library_folders)
    ]
    if names and dict(os.environ) == _servers_environment:
        text = " ".join(names).encode()[: _ROOM_FOR_NAMES - 1] + b"\0"
        _wanted[: len(text)] = text


def import_those_wanted() -> None:
    """In the server. After a failure, each worker goes on importing that module itself."""
    names = _wanted[: _wanted.find(b"\0", 0)].decode(errors="replace").split()
    _wanted[0] = 0
    for name in filter(_is_safe, names):
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    _servers_modules.update(sys.modules)


def reset_after_fork() -> None:
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
