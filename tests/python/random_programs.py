"""Runs a seeded random program on RDDs and on lists: random_programs.py SEED KILLS

While the folder KILLS holds files, functions take one and kill their worker or the driver.
"""

import collections
import os
import random
import signal
import sys

from spillway import SparkContext

SIZE = 30_000
KEYS = 9_000
OPERATIONS = 6


def maybe_kill(number):
    if number % 9973 == 0:
        for name in os.listdir(sys.argv[2])[:1]:
            try:
                os.unlink(os.path.join(sys.argv[2], name))
            except FileNotFoundError:
                return
            # The test starts the driver as the leader of a session.
            os.kill(os.getsid(0) if name.startswith("driver") else os.getpid(), signal.SIGKILL)


def first_pair(number):
    key = number * 7919 % KEYS
    return (key, f"{key:0200}", (key, None), key / 2)[key % 4], number


def mix(value):
    number = value if isinstance(value, int) else sum(part or 0 for part in value)
    maybe_kill(number)
    return number * 31 % 1_000_003


def grouped(pairs):
    groups = collections.defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def totals(pairs):
    return [(key, sum(values)) for key, values in grouped(pairs).items()]


def outer_join(left, right):
    sides = grouped(left), grouped(right)
    keys = {*sides[0], *sides[1]}
    return [(k, (a, b)) for k in keys for a in sides[0][k] or [None] for b in sides[1][k] or [None]]


def add(first, second):
    return first + second


def rekey(pair):
    return first_pair(pair[1])


def is_odd(pair):
    return pair[1] % 2


# Each gets the latest dataset and an earlier one, as RDDs and then as lists.
CHOICES = [
    (lambda a, b: a.map(rekey), lambda a, b: [*map(rekey, a)]),
    (lambda a, b: a.filter(is_odd).cache(), lambda a, b: [*filter(is_odd, a)]),
    (lambda a, b: a.union(b).repartition(3), add),
    (lambda a, b: a.reduceByKey(add), lambda a, b: totals(a)),
    (lambda a, b: a.groupByKey(3).mapValues(sum), lambda a, b: totals(a)),
    (lambda a, b: a.distinct().mapPartitions(list), lambda a, b: [*set(a)]),
    (lambda a, b: a.sortBy(lambda pair: pair[1]), lambda a, b: a),
    (lambda a, b: a.fullOuterJoin(b.foldByKey(0, add)), lambda a, b: outer_join(a, totals(b))),
    (
        lambda a, b: a.join(b.reduceByKey(add)),
        lambda a, b: [pair for pair in outer_join(a, totals(b)) if None not in pair[1]],
    ),
    (
        lambda a, b: a.subtractByKey(b.filter(lambda pair: pair[1] % 7 == 0)),
        lambda a, b: [
            (key, left)
            for key, (left, right) in outer_join(a, [pair for pair in b if pair[1] % 7 == 0])
            if right is None
        ],
    ),
]


def run(operations, start, mix_values, side):
    datasets = [start]
    for choice, earlier in operations:
        datasets.append(mix_values(choice[side](datasets[-1], datasets[earlier])))
    return datasets[-1]


if __name__ == "__main__":
    generator = random.Random(sys.argv[1])
    plan = [(generator.choice(CHOICES), generator.randrange(n + 1)) for n in range(OPERATIONS)]
    with SparkContext() as sc:
        found = run(
            plan, sc.range(SIZE).map(first_pair), lambda rdd: rdd.mapValues(mix), 0
        ).collect()
    assert not os.listdir(sys.argv[2]), "a kill is left over"
    pairs = [first_pair(number) for number in range(SIZE)]
    expected = run(plan, pairs, lambda pairs: [(key, mix(value)) for key, value in pairs], 1)
    assert expected and collections.Counter(found) == collections.Counter(expected)
