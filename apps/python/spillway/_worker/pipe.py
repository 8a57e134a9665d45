"""Passes a partition through a command."""

import contextlib
import shlex
import subprocess
import threading
from collections.abc import Iterable, Iterator
from typing import IO


def _feed(elements: Iterable[object], pipe: IO[bytes], errors: list[BaseException]) -> None:
    try:
        # A command need not read all its input.
        with contextlib.suppress(BrokenPipeError), pipe:
            for element in elements:
                pipe.write(str(element).rstrip("\n").encode() + b"\n")
    except BaseException as error:  # noqa: BLE001
        errors.append(error)


def pipe_through(
    command: str, environment: dict[str, str], check: bool, elements: Iterable[object]
) -> Iterator[str]:
    errors: list[BaseException] = []
    with subprocess.Popen(
        shlex.split(command), env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        assert process.stdout is not None
        feeder = threading.Thread(target=_feed, args=(elements, process.stdin, errors), daemon=True)
        # The feeder alone closes it.
        process.stdin = None
        feeder.start()
        try:
            for line in process.stdout:
                yield line.rstrip(b"\n").decode()
        except BaseException:
            process.kill()
            raise
        feeder.join()
    if errors:
        raise errors[0]
    if check and process.returncode != 0:
        raise RuntimeError(f"the command {command!r} exited with status {process.returncode}")
