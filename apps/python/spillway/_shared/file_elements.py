"""Makes elements of whole files. The engine gives each as its path and, if asked, its bytes."""

import os
from collections.abc import Iterator


def uri(path: bytes) -> str:
    return "file:" + os.path.abspath(os.fsdecode(path))


def named_text(file: tuple[bytes, bytes], use_unicode: bool) -> tuple[str, str | bytes]:
    text = file[1].decode(errors="replace")
    return uri(file[0]), text if use_unicode else text.encode()


def named_bytes(file: tuple[bytes, bytes]) -> tuple[str, bytes]:
    with open(file[0], "rb") as stream:
        return uri(file[0]), stream.read()


def fixed_records(file: tuple[bytes, bytes], length: int) -> Iterator[bytes]:
    with open(file[0], "rb") as stream:
        while record := stream.read(length):
            if len(record) < length:
                raise ValueError(f"{os.fsdecode(file[0])} ends inside a record of {length} bytes")
            yield record
