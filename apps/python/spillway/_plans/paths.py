"""Paths as Spark takes them: URIs, lists with commas, and globs with braces."""

import contextlib
import glob
import os
import re
from collections.abc import Iterator

from ..errors import UnsupportedError

StrPath = str | os.PathLike[str]

_ARCHIVE_SUFFIXES = (b".gz", b".zst", b".bz2", b".xz", b".lz4", b".deflate")
_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]+)://")
_BRACES = re.compile(r"\{([^{}]*)\}")
_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{]*\})")


def is_url(path: str | bytes) -> bool:
    return _SCHEME.match(os.fsdecode(path)) is not None


def engine_path(path: StrPath) -> str:
    """A local path, or a URL of another scheme than file."""
    text = os.fspath(path)
    return re.sub(r"^file:(//(localhost)?(?=/))?", "", text) if text.startswith("file:/") else text


def local_path(path: StrPath) -> str:
    text = engine_path(path)
    if scheme := _SCHEME.match(text):
        raise UnsupportedError(f"this takes a path on this machine, and not {scheme[0]}...")
    return text


def _alternatives(pattern: str) -> list[str]:
    braces = _BRACES.search(pattern)
    if braces is None:
        return [pattern]
    before, after = pattern[: braces.start()], pattern[braces.end() :]
    return [path for word in braces[1].split(",") for path in _alternatives(before + word + after)]


def input_paths(paths: StrPath) -> list[bytes]:
    """Return paths and globs for the engine."""
    text = os.fspath(paths)
    patterns = [text] if os.path.exists(text) else _COMMA_OUTSIDE_BRACES.split(text)
    found = []
    for pattern in map(engine_path, patterns):
        choices = (
            [pattern] if is_url(pattern) or os.path.exists(pattern) else _alternatives(pattern)
        )
        if len(choices) > 1:
            # Only all of them together need to match something.
            choices = [choice for choice in choices if glob.glob(choice)] or choices
        found += choices
    return [os.fsencode("./-" if path == "-" else path) for path in found]


def _names_below(folder: bytes) -> Iterator[bytes]:
    """Unlike os.walk(), this never holds all the names of a folder."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from _names_below(entry.path)
            elif not entry.name.startswith((b"_", b".")):
                yield entry.name


def _file_names(patterns: list[bytes]) -> Iterator[bytes]:
    for pattern in patterns:
        for path in [pattern] if os.path.exists(pattern) else glob.iglob(pattern):
            yield path
            yield from _names_below(path)


def has_archive(patterns: list[bytes]) -> bool:
    return any(name.endswith(_ARCHIVE_SUFFIXES) for name in _file_names(patterns))
