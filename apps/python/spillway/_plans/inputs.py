"""The plans that start from files."""

import functools
import os

from .. import _native
from .._driver.engine import Engine
from .._shared import file_elements
from .paths import StrPath, has_archive, input_paths, is_url
from .plan import Plan, Reading, Source

SAVED_ELEMENTS = -1  # given to Job.read() in place of a unit of text
# The size of a block in Hadoop's local file system, and so the most that a partition aims for.
PARTITION_BYTES = 32 << 20
ANY_SIZE = 2**63 - 1


def _by_file(dataset: _native.Dataset, patterns: list[bytes], least: int) -> _native.Dataset:
    """Divide text as Hadoop does, which never joins two files and never splits an archive."""
    if has_archive(patterns):
        return dataset.split_files(1, ANY_SIZE, ANY_SIZE)
    # Only the engine can list a remote folder.
    return dataset.split_files(least, 1, PARTITION_BYTES, any(map(is_url, patterns)))


def _by_size(dataset: _native.Dataset, least: int) -> _native.Dataset:
    return dataset.split(max(dataset.partitions(), least))


def _read(engine: Engine, paths: StrPath, unit: int, reading: Reading, least: int) -> Plan:
    patterns = input_paths(paths)
    with engine.lock:
        dataset = engine.job.read(patterns, unit)
    if reading == Reading.LINES:
        divide = functools.partial(_by_file, dataset, patterns, least)
    else:
        divide = functools.partial(_by_size, dataset, least)
    lineage = (f"FileRDD: {os.fspath(paths)}",)
    return Plan(engine, Source(reading, dataset, 0, lineage, divide=divide))


def lines(engine: Engine, paths: StrPath, least: int) -> Plan:
    return _read(engine, paths, _native.SPW_LINE_BLOCKS, Reading.LINES, least)


def whole_texts(engine: Engine, paths: StrPath, least: int, use_unicode: bool) -> Plan:
    files = _read(engine, paths, _native.SPW_WHOLE_FILES, Reading.FILES, least)
    return files.map(functools.partial(file_elements.named_text, use_unicode=use_unicode))


def _unit_for_bytes(paths: StrPath) -> int:
    """A worker reads a local file itself, whatever its size. A remote one must be a record."""
    return (
        _native.SPW_WHOLE_FILES if any(map(is_url, input_paths(paths))) else _native.SPW_FILE_NAMES
    )


def whole_bytes(engine: Engine, paths: StrPath, least: int) -> Plan:
    names = _read(engine, paths, _unit_for_bytes(paths), Reading.FILES, least)
    return names.map(file_elements.named_bytes)


def fixed_records(engine: Engine, paths: StrPath, length: int) -> Plan:
    with engine.lock:
        dataset = engine.job.read(input_paths(paths), _unit_for_bytes(paths))
    one_for_each_file = functools.partial(dataset.split_files, 1, ANY_SIZE, ANY_SIZE)
    lineage = (f"FileRDD: {os.fspath(paths)}",)
    names = Plan(engine, Source(Reading.FILES, dataset, 0, lineage, divide=one_for_each_file))
    return names.flat_map(functools.partial(file_elements.fixed_records, length=length))


def saved_elements(engine: Engine, paths: StrPath, least: int) -> Plan:
    with engine.lock:
        engine.packer.shipper.expect_any_class()
    return _read(engine, paths, SAVED_ELEMENTS, Reading.VALUES, least)
