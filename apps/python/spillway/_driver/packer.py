"""Turns a program into what the engine takes: a configuration, and an identity for resuming."""

import itertools
import os
import pickle
import sys
from typing import NamedTuple

from .._shared import notes, secrets
from .._shared.blob import Blob
from .._shared.program import Config, Program, Surroundings
from .._shared.stand_in import stands_in_for_pyspark
from ..conf import Settings
from ..files import SparkFiles
from . import libraries
from .fingerprint import fingerprint
from .generations import Generations
from .listener import Listener
from .shipping import Shipper
from .start import hash_seed

# The methods of TaskContext that have an answer only if a task is one whole partition.
_NAMES_THAT_NEED_A_PARTITION = frozenset({"partitionId", "attemptNumber"})


class Packed(NamedTuple):
    config: bytes
    identity: bytes
    needs_whole_partitions: bool


def _stamps_below(path: str) -> list[tuple[str, str]]:
    below = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    files = sorted(below) if os.path.isdir(path) else [path]
    parent = os.path.dirname(path)
    return [(os.path.relpath(file, parent), notes.stamp_of(file)) for file in files]


class Packer:
    def __init__(self, settings: Settings, listener: Listener, first_environment: dict[str, str]):
        self.shipper = Shipper()
        self._settings = settings
        self._listener = listener
        self._first_environment = first_environment
        self._directory = listener.directory
        restart = settings.engine.get("restart") == "yes"
        self._script_folder = os.path.dirname(settings.script or "/")
        self._generations = Generations(
            self._directory, self._script_folder, restart, listener.notice_once
        )
        self._numbers = itertools.count()
        self._added_stamps: list[object] = []

    def depend_on(self, path: str) -> None:
        """Make all later programs depend on a file, or on those in a directory."""
        self._added_stamps.append(_stamps_below(path))

    def identify(self, data: object) -> bytes:
        """Fingerprint a collection or a broadcast, once for all the programs that use it."""
        found = fingerprint(data)
        if found.obstacle is None:
            return found.digest
        self._listener.cannot_resume(found.obstacle)
        return os.urandom(32)

    def first_of_all_starts(self, name: str, word: str) -> str:
        return self._generations.first_of_all_starts(name, word)

    def check_before_action(self) -> None:
        self._generations.check_before_action()

    def keep_for_next_run(self) -> None:
        self._generations.compact()

    def _surroundings(self) -> Surroundings:
        now, first = os.environ, self._first_environment
        changes = {
            name: now.get(name) for name in {*now, *first} if now.get(name) != first.get(name)
        }
        asked = self._settings.executor_environment
        asked_paths = filter(None, asked.get("PYTHONPATH", "").split(os.pathsep))
        if "cluster" in self._settings.engine:
            arguments, environment = sys.argv, {**secrets.drop_variables(changes), **asked}
        else:
            arguments = secrets.guard_arguments(sys.argv)
            environment = secrets.guard_variables({**changes, **asked})
        return Surroundings(
            current_directory=os.getcwd(),
            arguments=arguments,
            environment=environment,
            module_path=[*asked_paths, *sys.path],
            own_modules=libraries.own_modules(),
            recursion_limit=sys.getrecursionlimit(),
            stands_in_for_pyspark=stands_in_for_pyspark(),
            added_files=SparkFiles._paths,
            added_files_folder=SparkFiles._folder,
        )

    def _circumstances(self, names: set[str], properties: dict[str, str]) -> object:
        """What a program that uses these names depends on, apart from its own objects."""
        settings = self._settings
        circumstances: list[object] = [
            sys.version,
            sys.flags.optimize,
            libraries.package_stamps(),
            self._added_stamps,
            settings.executor_environment,
            hash_seed(settings.executor_environment),
            os.environ.get("TZ"),
        ]
        if "hash" in names and settings.engine.get("workers") == "0":
            circumstances.append(hash("the driver has a seed of its own"))
        if "import_module" in names:
            circumstances.append([*map(libraries.file_stamp, libraries.own_modules().values())])
        if "getLocalProperty" in names:
            circumstances.append(sorted(properties.items()))
        return circumstances

    def pack(self, program: Program, properties: dict[str, str], may_resume: bool) -> Packed:
        pickles = self.shipper.dumps(program)
        found = fingerprint((program, self.shipper.definitions_in_data()))
        notes_prefix = None
        if may_resume and found.obstacle is not None:
            self._listener.cannot_resume(found.obstacle)
        elif may_resume:
            whole = fingerprint((found.digest, repr(self._circumstances(found.names, properties))))
            notes_prefix = self._generations.prefix_for(whole.digest)
        config = Config(
            work_directory=self._directory,
            surroundings=self._surroundings(),
            program=Blob(pickles, self._directory),
            number=next(self._numbers),
            local_properties=properties,
            notes_prefix=notes_prefix,
            script_folder=self._script_folder,
            library_folders=libraries.library_folders(),
        )
        # No other start will draw the same bytes, so none will reuse the work.
        identity = os.urandom(32) if notes_prefix is None else notes_prefix.encode()
        needs_partition = not found.names.isdisjoint(_NAMES_THAT_NEED_A_PARTITION)
        return Packed(pickle.dumps(config), identity, needs_partition)
