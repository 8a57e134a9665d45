"""What a function can ask about the task that runs it."""

import itertools
import os
from typing import Any, ClassVar

from .errors import UnsupportedError


class TaskContext:
    """A function that calls partitionId() or attemptNumber() is given whole partitions."""

    _current: ClassVar["TaskContext | None"] = None

    def __init__(
        self, directory: str, stage: int, partition: int | None, properties: dict[str, str]
    ) -> None:
        self._directory = directory
        self._stage = stage
        self._partition = partition
        self._properties = properties
        self._attempt: int | None = None
        self._attempt_id = int.from_bytes(os.urandom(7), "big")

    @classmethod
    def get(cls) -> "TaskContext | None":
        """Return the context of the running task, or None in the driver."""
        return cls._current

    def partitionId(self) -> int:
        """Return the number of the partition that the task reads."""
        if self._partition is None:
            raise UnsupportedError(
                "this task is not one whole partition, since the driver saw no call of "
                "partitionId() in the function; make the call inside mapPartitions()"
            )
        return self._partition

    def stageId(self) -> int:
        """Return a number that all the tasks of this stage share."""
        return self._stage

    def attemptNumber(self) -> int:
        """Return how many earlier attempts at this partition have asked this."""
        if self._attempt is None:
            self._attempt = next(filter(self._claim_attempt, itertools.count()))
        return self._attempt

    def _claim_attempt(self, number: int) -> bool:
        name = f"attempt-{self._stage}-{self.partitionId()}-{number}.scratch"
        try:
            open(os.path.join(self._directory, name), "xb").close()
        except FileExistsError:
            return False
        return True

    def taskAttemptId(self) -> int:
        """Return a number that no other attempt at any task has."""
        return self._attempt_id

    def getLocalProperty(self, key: str) -> str | None:
        """Return what SparkContext.setLocalProperty() was given."""
        return self._properties.get(key)

    def cpus(self) -> int:
        """Return the processors that a task is meant to use."""
        return 1

    def resources(self) -> dict[str, Any]:
        """Return nothing, as in Spark's local mode."""
        return {}
