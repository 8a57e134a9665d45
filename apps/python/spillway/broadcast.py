"""Values that are sent to the workers once, instead of with every function."""

import pickle
from typing import Any, Generic, TypeVar

from ._shared.blob import Blob

T = TypeVar("T")

# What this worker has unpickled, by digest.
_loaded: dict[str, Any] = {}


class Broadcast(Generic[T]):
    """Made by SparkContext.broadcast(). Tasks see the value as it was at that time."""

    def __init__(self, blob: Blob, identity: bytes) -> None:
        self._blob: Blob | None = blob
        self._identity = identity

    def _stored(self) -> Blob:
        if self._blob is None:
            raise RuntimeError("the broadcast was used after destroy()")
        return self._blob

    @property
    def value(self) -> T:
        try:
            return self._value
        except AttributeError:
            blob = self._stored()
        if blob.digest not in _loaded:
            _loaded[blob.digest] = pickle.loads(blob.read())
        self._value: T = _loaded[blob.digest]
        return self._value

    def unpersist(self, blocking: bool = False) -> None:
        """Drop the tasks' copy. Workers end with their stage, so only the driver can have one."""
        _loaded.pop(self._stored().digest, None)

    def destroy(self, blocking: bool = False) -> None:
        """Remove the value from memory and disk. It may not be used again."""
        self.unpersist()
        self._stored().remove()
        self._blob = None
        vars(self).pop("_value", None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Broadcast, (self._stored(), self._identity)

    def _identity_for_resume(self) -> bytes:
        return self._identity
