"""Fits a classifier by gradient descent: spillway submit logistic_regression.py POINTS STEPS

Each input line is a label, 0 or 1, and then the point's features. It prints the weights, of
which the first is the intercept.
"""

import functools
import math
import sys

from pyspark import SparkContext

LEARNING_RATE = 1.0

Vector = list[float]


def parse(line: str) -> tuple[float, Vector]:
    label, *features = map(float, line.split())
    return label, [1.0, *features]


def gradient_at(weights: Vector, point: tuple[float, Vector]) -> Vector:
    label, features = point
    score = sum(weight * feature for weight, feature in zip(weights, features, strict=True))
    # The logistic function, in a form that cannot overflow.
    error = (1 + math.tanh(score / 2)) / 2 - label
    return [error * feature for feature in features]


def add(first: Vector, second: Vector) -> Vector:
    return [a + b for a, b in zip(first, second, strict=True)]


with SparkContext(appName="logistic regression") as sc:
    points = sc.textFile(sys.argv[1]).map(parse).cache()
    step = LEARNING_RATE / points.count()
    weights = [0.0] * len(points.first()[1])
    for _ in range(int(sys.argv[2])):
        gradient = points.map(functools.partial(gradient_at, weights)).reduce(add)
        weights = add(weights, [-step * slope for slope in gradient])
    print(*weights)
