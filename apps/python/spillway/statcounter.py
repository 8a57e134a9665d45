"""The count, mean, spread and extremes of some numbers, in one pass."""

import copy
import math
from collections.abc import Iterable


class StatCounter:
    def __init__(self, values: Iterable[float] | None = None) -> None:
        self.n = 0
        self.mu = 0.0
        # The sum of squared distances from the mean, by Welford's method.
        self.m2 = 0.0
        self.maxValue = -math.inf
        self.minValue = math.inf
        for value in () if values is None else values:
            self.merge(value)

    def merge(self, value: float) -> "StatCounter":
        distance = value - self.mu
        self.n += 1
        self.mu += distance / self.n
        self.m2 += distance * (value - self.mu)
        self._widen(value, value)
        return self

    def mergeStats(self, other: "StatCounter") -> "StatCounter":
        if other.n > 0:
            distance = other.mu - self.mu
            share = other.n / (self.n + other.n)
            self.m2 += other.m2 + distance * distance * self.n * share
            self.mu += distance * share
            self.n += other.n
            self._widen(other.minValue, other.maxValue)
        return self

    def _widen(self, least: float, greatest: float) -> None:
        try:
            self.minValue = min(self.minValue, least)
            self.maxValue = max(self.maxValue, greatest)
        except ValueError:
            # Arrays refuse to compare as a whole. Their extremes are by element.
            numpy = __import__("numpy")
            self.minValue = numpy.minimum(self.minValue, least)
            self.maxValue = numpy.maximum(self.maxValue, greatest)

    def copy(self) -> "StatCounter":
        return copy.deepcopy(self)

    def count(self) -> int:
        return self.n

    def mean(self) -> float:
        return self.mu

    def sum(self) -> float:
        return self.n * self.mu

    def min(self) -> float:
        return self.minValue

    def max(self) -> float:
        return self.maxValue

    def variance(self) -> float:
        return self.m2 / self.n if self.n > 0 else math.nan

    def sampleVariance(self) -> float:
        return self.m2 / (self.n - 1) if self.n > 1 else math.nan

    def stdev(self) -> float:
        return self.variance() ** 0.5  # type: ignore[no-any-return]

    def sampleStdev(self) -> float:
        return self.sampleVariance() ** 0.5  # type: ignore[no-any-return]

    def asDict(self, sample: bool = False) -> dict[str, float]:
        # Backwards, but so is PySpark's: scripts get the numbers that they had.
        return {
            "count": self.count(),
            "mean": self.mean(),
            "sum": self.sum(),
            "min": self.min(),
            "max": self.max(),
            "stdev": self.stdev() if sample else self.sampleStdev(),
            "variance": self.variance() if sample else self.sampleVariance(),
        }

    def __repr__(self) -> str:
        return (
            f"(count: {self.count()}, mean: {self.mean()}, stdev: {self.stdev()}, "
            f"max: {self.max()}, min: {self.min()})"
        )
