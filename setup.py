"""Builds the Python package for pip, with the library compiled into its extension."""

import re
from pathlib import Path

from setuptools import Extension, setup

FOLDERS = ("apps/python/native", "engine", "formats", "include", "spill")
LIBRARIES = ["aio", "bz2", "dl", "jansson", "lmdb", "lz4", "lzma", "m", "utf8proc", "z", "zstd"]
(VERSION,) = re.findall(r"AC_INIT\(\[spillway\], \[(.+?)\]", Path("configure.ac").read_text())


def files(pattern: str) -> list[str]:
    return sorted(str(path) for folder in FOLDERS for path in Path(folder).rglob(pattern))


extension = Extension(
    "spillway._native",
    sources=files("*.c"),
    depends=files("*.h") + files("*.py"),
    include_dirs=[".", "include"],
    define_macros=[
        ("_GNU_SOURCE", "1"),
        ("_FILE_OFFSET_BITS", "64"),
        ("PACKAGE_VERSION", f'"{VERSION}"'),
    ],
    libraries=LIBRARIES,
    extra_compile_args=["-std=c11", "-g0", "-pthread", "-fvisibility=hidden"],
    # Checkpoints know the code that wrote them by its build id.
    extra_link_args=["-pthread", "-Wl,--build-id", "-Wl,-Bsymbolic"],
)

setup(version=VERSION, ext_modules=[extension])
