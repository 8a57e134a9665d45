"""What a job raises."""

from __future__ import annotations

from ._shared.deferred import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn


class JobError(RuntimeError):
    """The engine could not do the job: a missing file, a full disk, too little memory."""


class PythonException(JobError):
    """A function of the user's raised an exception, whose traceback is in the message.

    `original` is a copy of that exception, if it could be pickled.
    """

    original: BaseException | None = None


class PySparkException(Exception):
    """What the errors of DataFrames have in common."""


class AnalysisException(PySparkException):
    """A DataFrame cannot be made as it was asked for: a wrong name, a wrong type, a missing file."""


class ParseException(AnalysisException):
    """A text is no SQL, or no type."""


class IllegalArgumentException(PySparkException, ValueError):
    """An argument has a value that means nothing."""


class UnsupportedError(NotImplementedError):
    """This part of PySpark needs a JVM."""


class NotResumable(Exception):
    """There is no telling whether an object is the same as in another start. Users never see it."""


def refusal(name: str) -> UnsupportedError:
    return UnsupportedError(f"{name} needs Spark's JVM, so spillway does not support it")


def needs_jvm(name: str) -> Callable[..., NoReturn]:
    """Return a method that refuses, under this name."""

    def refuse(*arguments: object, **options: object) -> NoReturn:
        raise refusal(name)

    refuse.__doc__ = "Not supported: it needs a JVM."
    return refuse
