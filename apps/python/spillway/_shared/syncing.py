"""Making changes to files and folders outlast a loss of power."""

import os


def sync_path(path: str | bytes | os.PathLike[str]) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
