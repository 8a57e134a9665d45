"""Steps: what a task does to its elements between reading and writing them.

Users' functions are called inside generators, where a stray StopIteration becomes an error.
Inside map() or filter() it would end the partition without a word.
"""

import enum
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

Function = Callable[..., Any]
Elements = Iterable[Any]


class Scope(enum.IntEnum):
    """How much of its input a step must be given at once."""

    BATCH = 0  # any few elements
    SLICE = 1  # whatever part of the data the engine gives a task
    PARTITION = 2


class Step(NamedTuple):
    apply: Callable[[Function, Elements, int], Elements]
    function: Function
    scope: Scope = Scope.BATCH
    keeps_keys: bool = False
    # The user's word for the same. RDD.partitioner repeats it, but no plan relies on it.
    claims_keys: bool = False


def map_each(function: Function, elements: Elements, partition: int) -> Elements:
    return (function(element) for element in elements)


def flat_map(function: Function, elements: Elements, partition: int) -> Elements:
    return chain.from_iterable(function(element) for element in elements)


def keep_if(function: Function, elements: Elements, partition: int) -> Elements:
    return (element for element in elements if function(element))


def map_values(function: Function, pairs: Elements, partition: int) -> Elements:
    return ((pair[0], function(pair[1])) for pair in pairs)


def flat_map_values(function: Function, pairs: Elements, partition: int) -> Elements:
    return ((pair[0], value) for pair in pairs for value in function(pair[1]))


def key_by(function: Function, elements: Elements, partition: int) -> Elements:
    return ((function(element), element) for element in elements)


def map_all(function: Function, elements: Elements, partition: int) -> Iterator[Any]:
    yield from function(iter(elements))


def map_all_with_index(function: Function, elements: Elements, partition: int) -> Iterator[Any]:
    yield from function(partition, iter(elements))


def summarize(function: Function, elements: Elements, partition: int) -> Iterator[Any]:
    yield function(iter(elements))
