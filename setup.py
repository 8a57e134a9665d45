"""Builds the Python package and the command for pip, with the library compiled into each."""

import os
import re
import sys
import tempfile
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.install_scripts import install_scripts
from setuptools.errors import LinkError

LIBRARIES = ["aio", "dl", "jansson", "lmdb", "m", "md", "pcre2-8", "utf8proc"]
LIBRARIES += ["brotlidec", "bz2", "isal", "lz4", "lzma", "snappy", "z", "zstd"]
COMMAND_LIBRARIES = ["edit"]
(VERSION,) = re.findall(r"AC_INIT\(\[spillway\], \[(.+?)\]", Path("configure.ac").read_text())

USES_ICONV = """
#include <iconv.h>
int main(void) { return iconv_close(iconv_open("UTF-8", "UTF-16")); }
"""


def files(pattern: str, *folders: str) -> list[str]:
    return sorted(str(path) for folder in folders for path in Path(folder).rglob(pattern))


LIBRARY_FOLDERS = ("engine", "formats", "include", "spill")
LIBRARY_SOURCES = files("*.c", *LIBRARY_FOLDERS)
EXTENSION_SOURCES = files("*.c", "apps/python/native")
COMMAND_SOURCES = sorted(
    {*files("*.c", "apps")} - {*EXTENSION_SOURCES, *files("*.c", "apps/examples")}
)

extension = Extension(
    "spillway._native",
    sources=EXTENSION_SOURCES + LIBRARY_SOURCES,
    depends=[
        *COMMAND_SOURCES,
        *files("*.h", "apps", *LIBRARY_FOLDERS),
        *files("*.py", *LIBRARY_FOLDERS),
        *files("*.html", *LIBRARY_FOLDERS),
    ],
    include_dirs=[".", "include"],
    define_macros=[
        ("_GNU_SOURCE", "1"),
        ("_FILE_OFFSET_BITS", "64"),
        ("PACKAGE_VERSION", f'"{VERSION}"'),
        ("PYTHON_PROGRAM", f'"python{sys.version_info.major}.{sys.version_info.minor}"'),
        ("PYTHON_PACKAGES", '""'),
    ],
    # Python's own flags would switch the assertions off.
    undef_macros=["NDEBUG"],
    libraries=LIBRARIES,
    extra_compile_args=["-std=c11", "-g0", "-pthread", "-fvisibility=hidden"],
    # Checkpoints know the code that wrote them by its build id.
    extra_link_args=["-pthread", "-Wl,--build-id", "-Wl,-Bsymbolic"],
)


class BuildExtensionAndCommand(build_ext):
    def command_path(self) -> str:
        return os.path.join(self.build_temp, "spillway")

    def link_program(self, objects: list[str], path: str, libraries: list[str]) -> None:
        """Find libraries where an extension would: in a conda environment, its own come first."""
        search = [word for word in self.compiler.linker_so if word.startswith(("-L", "-Wl,-rpath"))]
        self.compiler.link_executable(
            objects, path, libraries=libraries, extra_postargs=search + extension.extra_link_args
        )

    def needs_libiconv(self) -> bool:
        """A conda environment may have an iconv.h of its own, which names other symbols."""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "probe.c").write_text(USES_ICONV)
            objects = self.compiler.compile([f"{folder}/probe.c"], output_dir=folder)
            try:
                self.link_program(objects, f"{folder}/probe", [])
            except LinkError:
                return True
        return False

    def build_extension(self, ext: Extension) -> None:
        if self.needs_libiconv():
            ext.libraries.append("iconv")
        # The command needs the library's objects, even if the extension is up to date.
        self.force = True
        super().build_extension(ext)
        objects = self.compiler.compile(
            COMMAND_SOURCES,
            output_dir=self.build_temp,
            macros=[*ext.define_macros, *((name,) for name in ext.undef_macros)],
            include_dirs=ext.include_dirs,
            extra_postargs=ext.extra_compile_args,
        )
        objects += self.compiler.object_filenames(LIBRARY_SOURCES, output_dir=self.build_temp)
        self.link_program(objects, self.command_path(), ext.libraries + COMMAND_LIBRARIES)


class InstallCommand(install_scripts):
    """Installs the executable itself, so that no interpreter has to start in front of it."""

    def run(self) -> None:
        super().run()
        self.run_command("build_ext")
        self.mkpath(self.install_dir)
        built = self.get_finalized_command("build_ext").command_path()
        installed, _ = self.copy_file(built, self.install_dir)
        self.outfiles.append(installed)


setup(
    version=VERSION,
    ext_modules=[extension],
    cmdclass={"build_ext": BuildExtensionAndCommand, "install_scripts": InstallCommand},
)
