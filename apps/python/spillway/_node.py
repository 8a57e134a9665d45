"""A cluster's node: this interpreter without the script."""

import contextlib
import pickle
import shlex
import sys
from typing import Any

import cloudpickle

from . import _native, _objects
from ._listener import Listener

_START = "import sys; sys.path[:] = sys.argv[2:]; from spillway._node import serve; serve()"


def node_command() -> str:
    stands_in = sys.modules.get("pyspark") is sys.modules["spillway"]
    return "exec " + shlex.join([sys.executable, "-c", _START, str(stands_in), *sys.path])


def script_classes() -> dict[str, bytes]:
    """Records name the script's classes, so a node needs them under the same names."""
    classes = {}
    for name, value in vars(sys.modules["__main__"]).items():
        if isinstance(value, type) and value.__module__ == "__main__":
            # One that cannot travel is missed only if a record has it.
            with contextlib.suppress(pickle.PicklingError, TypeError):
                classes[name] = cloudpickle.dumps(value)
    return classes


def refuse_key(key: Any) -> _objects.StandIn:
    raise TypeError(
        f"on a cluster a key cannot be a {type(key).__name__}, whose hash may differ between "
        "nodes; make it a frozen dataclass, or use a tuple of its fields"
    )


def serve() -> None:
    from ._launch import stand_in_for_pyspark

    if sys.argv[1] == "True":
        stand_in_for_pyspark()
    _objects.by_own_hash = refuse_key
    # Opening a job is where a node leaves off, and starts on the coordinator's tasks.
    _native.Job(Listener(quiet=True, always_progress=False, receive=print)).open(b"node")
