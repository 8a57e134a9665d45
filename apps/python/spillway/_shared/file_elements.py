"""Makes elements of whole files. The engine gives each as its path and, if asked, its bytes."""

import io
import os
from collections.abc import Iterator
from typing import BinaryIO

_UNPACKED_SUFFIXES = (b".gz", b".zst", b".zstd", b".bz2", b".xz", b".lz4", b".deflate")


def _is_remote(path: bytes) -> bool:
    scheme, found, _ = path.partition(b"://")
    return bool(found) and scheme.isalnum()


def _open(file: tuple[bytes, bytes]) -> BinaryIO:
    if not _is_remote(file[0]):
        return open(file[0], "rb")
    if file[0].lower().endswith(_UNPACKED_SUFFIXES):
        raise ValueError(f"{os.fsdecode(file[0])} is an archive, which a URL gives only unpacked")
    return io.BytesIO(file[1])


def uri(path: bytes) -> str:
    if _is_remote(path):
        return os.fsdecode(path)
    return "file:" + os.path.abspath(os.fsdecode(path))


def named_text(file: tuple[bytes, bytes], use_unicode: bool) -> tuple[str, str | bytes]:
    text = file[1].decode(errors="replace")
    return uri(file[0]), text if use_unicode else text.encode()


def named_bytes(file: tuple[bytes, bytes]) -> tuple[str, bytes]:
    with _open(file) as stream:
        return uri(file[0]), stream.read()


def fixed_records(file: tuple[bytes, bytes], length: int) -> Iterator[bytes]:
    with _open(file) as stream:
        while record := stream.read(length):
            if len(record) < length:
                raise ValueError(f"{os.fsdecode(file[0])} ends inside a record of {length} bytes")
            yield record
