"""The files that were given to SparkContext.addFile()."""

from __future__ import annotations

import os

from ._shared.deferred import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import ClassVar


class SparkFiles:
    """Finds those files, in the driver and in tasks. They stay where they were."""

    _paths: ClassVar[dict[str, str]] = {}
    # Holds a link to each.
    _folder: ClassVar[str | None] = None

    @classmethod
    def get(cls, filename: str) -> str:
        """Return the absolute path of the added file that has this base name."""
        first, _, rest = filename.partition("/")
        if first not in cls._paths:
            return os.path.join(cls.getRootDirectory(), filename)
        return os.path.join(cls._paths[first], rest) if rest else cls._paths[first]

    @classmethod
    def getRootDirectory(cls) -> str:
        """Return a directory in which all the added files appear."""
        if cls._folder is None:
            import tempfile

            cls._folder = tempfile.mkdtemp(prefix="spillway-files-")
        return cls._folder

    @classmethod
    def _add(cls, path: str) -> None:
        name = os.path.basename(path)
        if name not in cls._paths:
            os.symlink(path, os.path.join(cls.getRootDirectory(), name))
        elif cls._paths[name] != path:
            raise ValueError(f"cannot add {path}: {cls._paths[name]} has the same name")
        cls._paths[name] = path

    @classmethod
    def _clear(cls) -> None:
        if cls._folder is not None:
            import shutil

            shutil.rmtree(cls._folder, ignore_errors=True)
        cls._paths, cls._folder = {}, None
