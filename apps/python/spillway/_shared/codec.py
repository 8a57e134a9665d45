"""The extension's encodings, completed with the cases that they leave to Python."""

import pickle

from .. import _native
from .._native import decode_all, encode
from ..resultiterable import ResultIterable
from . import keys, values

__all__ = ["decode_all", "encode", "portable_hash"]

_native.bind(
    dumps=values.dumps,
    loads=pickle.loads,
    own_size=values.own_size,
    pickled_size=values.pickled_size,
    stand_in=keys.stand_in,
    group_type=ResultIterable,
)


def portable_hash(key: object) -> int:
    """The default partition function: an int's own value, else a hash that no start changes."""
    return _native.hash_of(key)
