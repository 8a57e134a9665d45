"""How a user's exception and output get out of a process."""

import contextlib
import os
import sys

PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep


def flush_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        # As at exit, a stream may be closed, missing or without a reader.
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()


def users_traceback(error: BaseException) -> str:
    """Format the exception without this package's frames."""
    import traceback

    outermost = traceback.TracebackException.from_exception(error)
    pending = [outermost]
    while pending:
        report = pending.pop()
        report.stack[:] = [
            frame for frame in report.stack if not frame.filename.startswith(PACKAGE_FOLDER)
        ]
        pending += [cause for cause in (report.__cause__, report.__context__) if cause is not None]
    return "".join(outermost.format()).rstrip()
