"""Tells the modules that are installed from those that the user is writing."""

import functools
import os
import site
import sys
import sysconfig
import zlib

from .._shared.tracebacks import PACKAGE_FOLDER


@functools.cache
def library_folders() -> tuple[str, ...]:
    paths = sysconfig.get_paths()
    folders = [paths[name] for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders += [*site.getsitepackages(), site.getusersitepackages(), PACKAGE_FOLDER]
    return tuple(sorted({os.path.join(folder, "") for folder in folders}))


def is_library_file(path: str) -> bool:
    return path.startswith(library_folders()) or path in ("built-in", "frozen")


def is_library(name: str | None) -> bool:
    module = sys.modules.get(name or "")
    if module is None or name == "__main__":
        return False
    path = getattr(module, "__file__", None)
    if path is None:
        # Either it is built in, or it is a package without an __init__.py.
        return all(is_library_file(folder) for folder in getattr(module, "__path__", ()))
    return is_library_file(path) or path.endswith(".so")


def own_modules() -> dict[str, str]:
    """Return the file of each imported top-level module that is not installed."""
    files = {}
    for name, module in list(sys.modules.items()):
        if "." in name or name == "__main__" or type(module) is not type(sys):
            continue
        path = vars(module).get("__file__")
        if isinstance(path, str) and not is_library_file(path):
            files[name] = path
    return files


@functools.cache
def file_stamp(path: str | None) -> tuple[int, int] | None:
    """Of the file as it was first seen, which is nearest to when it was imported."""
    if path is None or not os.path.exists(path):
        return None
    status = os.stat(path)
    # An installed library stands for all its files, which only its time of installation tells.
    if (is_library_file(path) and not path.startswith(PACKAGE_FOLDER)) or not path.endswith(".py"):
        return status.st_size, status.st_mtime_ns
    with open(path, "rb") as file:
        return status.st_size, zlib.crc32(file.read())


def library_stamp(name: str) -> tuple[str, tuple[int, int] | None]:
    return name, file_stamp(getattr(sys.modules[name], "__file__", None))


@functools.cache
def package_stamps() -> list[tuple[int, int] | None]:
    """Of this package's own modules, which decide what the stored records mean."""
    paths = (
        os.path.join(folder, name) for folder, _, names in os.walk(PACKAGE_FOLDER) for name in names
    )
    return [file_stamp(path) for path in sorted(paths) if path.endswith(".py")]
