"""What the driver ships to a task. A worker knows nothing else of the script."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .blob import Blob
from .steps import Function, Step

# Starts a message from a task that is a notice for the user, not an update of an accumulator.
NOTICE_MARK = "!"


class Sink(NamedTuple):
    """How a task writes its elements."""

    method: str  # of _native.Output
    place: Callable[[Any], int] | None = None  # gives a key's partition
    descending: bool = False
    # If there is a `merge`, the values of equal keys are combined before they are written.
    create: Function | None = None
    merge: Function | None = None


PAIRS = Sink("pairs")


class Program(NamedTuple):
    merge: Function | None  # combines the totals of a key that the task reads
    steps: tuple[Step, ...]
    sink: Sink


class Surroundings(NamedTuple):
    """What a worker takes over from the driver's process, so that paths and imports agree."""

    current_directory: str
    arguments: list[str]
    # The variables that differ from those the worker started with. None removes one.
    environment: dict[str, str | None]
    module_path: list[str]
    # The file of each of the user's own top-level modules that the driver has imported.
    own_modules: dict[str, str]
    recursion_limit: int
    stands_in_for_pyspark: bool
    added_files: dict[str, str]
    added_files_folder: str | None


class Config(NamedTuple):
    """The part that can be unpickled before the user's modules can be found."""

    work_directory: str
    surroundings: Surroundings
    # Two pickles: the Program, then the script's classes and functions that elements may name.
    program: Blob
    # Counts the programs of this start.
    number: int
    local_properties: dict[str, str]
    # How the names of this program's notes begin, or None if its work is never reused.
    notes_prefix: str | None
    script_folder: str
    library_folders: tuple[str, ...]
