"""The plans that start from a collection in the driver."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from .._driver.engine import Engine
from .._shared.codec import encode
from .._shared.stored_list import StoredList
from .plan import Plan, Reading, Source

# PySpark cuts a list between batches of at most this many elements.
LARGEST_BATCH = 1024
# A task can stop only between chunks, so even a short list has about this many, if it can.
LEAST_CHUNKS = 512
# A worker decodes one piece at a time.
LARGEST_PIECE = 256 << 10
# A longer partition of a range is shared among workers.
LONGEST_UNSHARED = 1 << 20

_PICKLED = encode(set())[0]


def _numbers(engine: Engine, count: int, partitions: int) -> Plan:
    with engine.lock:
        dataset = engine.job.range(0, count)
    source = Source(
        Reading.NUMBERS,
        dataset,
        partitions,
        ("ParallelCollectionRDD",),
        divide=functools.partial(dataset.split, partitions),
        in_turn=count <= partitions * LONGEST_UNSHARED,
    )
    return Plan(engine, source)


def from_range(engine: Engine, values: range, partitions: int) -> Plan:
    return _numbers(engine, len(values), partitions).map(values.__getitem__)


def _divisions(start: int, end: int, count: int) -> list[int]:
    return [start + (end - start) * index // count for index in range(count + 1)]


def _partition_bounds(length: int, partitions: int) -> list[int]:
    """Where PySpark cuts a list."""
    size = max(1, min(length // partitions, LARGEST_BATCH))
    batches = -(-length // size)
    return [min(batch * size, length) for batch in _divisions(0, batches, partitions)]


def _pieces(elements: Sequence[Any]) -> Iterator[bytes]:
    if not elements:
        return
    encoded = encode(elements)
    if len(encoded) <= LARGEST_PIECE or len(elements) == 1:
        yield encoded
        return
    count = min(2 * len(encoded) // LARGEST_PIECE, len(elements))
    for start, end in itertools.pairwise(_divisions(0, len(elements), count)):
        yield from _pieces(elements[start:end])


def from_list(engine: Engine, elements: list[Any], partitions: int) -> Plan:
    """The engine counts out the numbers of chunks, of which every partition has as many."""
    bounds = list(itertools.pairwise(_partition_bounds(len(elements), partitions)))
    longest = max(end - start for start, end in bounds)
    each = max(1, longest // LARGEST_BATCH, min(longest, LEAST_CHUNKS // partitions))
    chunks = [
        list(_pieces(elements[start:end]))
        for bound in bounds
        for start, end in itertools.pairwise(_divisions(*bound, each))
    ]
    blob = engine.store(b"".join(itertools.chain.from_iterable(chunks)))
    # A pickle names classes without saying what they do.
    is_plain = all(piece[0] != _PICKLED for chunk in chunks for piece in chunk)
    content = blob.digest if is_plain else engine.identify(elements)
    stored = StoredList(blob, chunks, identity=(content, partitions))
    return _numbers(engine, len(chunks), partitions).flat_map(stored.chunk)
