"""Keeps credentials out of what is stored for the workers.

The engine hands some variables of the driver's process to the fork server, through its socket. A
secret travels in one of those, and a plan holds only the variable's name.
"""

import os

from .deferred import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import NoReturn

_SECRET_VARIABLES = (
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN",
)
_S3A_PREFIX = "fs.s3a."

_held: dict[str, str] = {}
_s3a_variables: set[str] = set()


def set_hadoop_property(name: str, value: str) -> None:
    """Give the engine an fs.s3a.* property. Unlike os.environ, putenv() leaves no trace in plans."""
    if name.startswith(_S3A_PREFIX):
        variable = "SPILLWAY_" + "".join(c if c.isalnum() else "_" for c in name.upper())
        _s3a_variables.add(variable)
        os.putenv(variable, value)


def forget_hadoop_properties() -> None:
    while _s3a_variables:
        os.unsetenv(_s3a_variables.pop())


def _fetch(variable: str) -> str:
    import ctypes

    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_char_p
    return os.fsdecode(getenv(variable.encode()))


class _Held(str):
    """A string that is pickled as the name of a variable, and unpickled as that one's value."""

    __slots__ = ()

    def __reduce__(self) -> "tuple[object, tuple[str]]":
        if self not in _held:
            _held[self] = f"SPILLWAY_HELD_{len(_held)}"
            os.putenv(_held[self], self)
        return _fetch, (_held[self],)


def _is_secret_url(text: str) -> bool:
    _, found, rest = text.partition("://")
    return bool(found) and ("?" in rest or "@" in rest.partition("/")[0])


def guard_arguments(arguments: list[str]) -> list[str]:
    return [_Held(word) if _is_secret_url(word) else word for word in arguments]


def guard_variables(variables: dict[str, str | None]) -> dict[str, str | None]:
    return {
        name: _Held(value) if value and name in _SECRET_VARIABLES else value
        for name, value in variables.items()
    }


def drop_variables(variables: dict[str, str | None]) -> dict[str, str | None]:
    """For a cluster, whose nodes have credentials of their own."""
    return {name: value for name, value in variables.items() if name not in _SECRET_VARIABLES}


class JavaContext:
    """As much of `sc._jsc` as scripts use to configure S3."""

    def hadoopConfiguration(self) -> "JavaContext":
        return self

    def set(self, name: str, value: str) -> None:
        set_hadoop_property(name, value)

    def __getattr__(self, name: str) -> "NoReturn":
        raise AttributeError(
            f"there is no JVM, so _jsc has no {name}; it only takes fs.s3a settings"
        )
