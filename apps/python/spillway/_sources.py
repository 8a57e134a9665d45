"""The plans that an RDD can start from."""

import itertools
import os
from collections.abc import Iterator, Sequence
from typing import Any

from . import _native, _steps
from ._engine import Engine
from ._paths import StrPath, input_paths
from ._plan import Plan, Reading, Source
from ._steps import Step

SAVED_ELEMENTS = -1  # in place of a unit of text
LARGEST_BATCH = 1024
# A longer partition of a range is cut into tasks, so that a crash loses little.
LONGEST_TASK = 1 << 20

_PICKLED = _native.encode(set())[0]


def numbers(engine: Engine, count: int, partitions: int) -> Plan:
    with engine.lock:
        dataset = engine.job.range(0, count)
    source = Source(
        Reading.NUMBERS,
        dataset,
        partitions,
        ("ParallelCollectionRDD",),
        unsplit=True,
        task_per_partition=count <= partitions * LONGEST_TASK,
    )
    return Plan(engine, source)


def from_range(engine: Engine, values: range, partitions: int) -> Plan:
    return numbers(engine, len(values), partitions).then(Step(_steps.map_each, values.__getitem__))


class _Batches:
    """Returns a batch of a collection by its number."""

    def __init__(self, engine: Engine, elements: Sequence[Any], size: int) -> None:
        starts = range(0, len(elements), size)
        encoded = [_native.encode(elements[start : start + size]) for start in starts]
        self.offsets = [0, *itertools.accumulate(map(len, encoded))]
        self._blob = engine.blob(b"".join(encoded))
        # A pickle names classes without saying what they do.
        is_plain = all(batch[0] != _PICKLED for batch in encoded)
        self._identity = self._blob.digest if is_plain else (size, engine.identify(elements))

    def __call__(self, number: int) -> Any:
        return _native.decode_all(self._blob.read(*self.offsets[number : number + 2]))[0]

    def _identity_for_resume(self) -> object:
        return self._identity


def from_list(engine: Engine, elements: list[Any], partitions: int) -> Plan:
    """Cuts the list where PySpark does: between batches."""
    batches = _Batches(engine, elements, max(1, min(len(elements) // partitions, LARGEST_BATCH)))
    plan = numbers(engine, len(batches.offsets) - 1, partitions)
    return plan.then(Step(_steps.flat_map, batches))


def from_files(engine: Engine, paths: StrPath, unit: int, reading: Reading, least: int) -> Plan:
    with engine.lock:
        dataset = engine.job.read(input_paths(paths), unit)
    lineage = (f"FileRDD: {os.fspath(paths)}",)
    return Plan(engine, Source(reading, dataset, 0, lineage, least_partitions=least, unsplit=True))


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
