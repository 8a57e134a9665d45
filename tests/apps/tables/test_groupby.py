"""groupby, against exact arithmetic in Python."""

import collections
import decimal
import functools
import random
import statistics
from fractions import Fraction

from support import FAILED, MIB, TIGHT, WRONG_USAGE, has_staged, shared_folder
from tabular import AWKWARD, TableTest, from_csv, in_byte_order, to_csv, to_json_lines

NUMERIC = ("sum", "min", "max", "mean", "stdev", "median")
MANY_KEYS, ROUNDS = 400_000, 4


def any_number(rng):
    sign = rng.choice(["", "", "-", "+"])
    return rng.choice(
        [
            "",
            f"{sign}{rng.randrange(100)}",
            f"{sign}{rng.randrange(1000)}.{rng.randrange(100):02}",
            f"{sign}{rng.random()!r}",
            f"{sign}{rng.randrange(10**38)}",
            f"{sign}{rng.randrange(2**62, 2**63)}",
            f"{sign}{rng.randrange(1, 10**6)}e{rng.randrange(-140, 140)}",
            f" {sign}.5 ",
        ]
    )


@functools.cache
def many_keys():
    """Each key once in each round, with the round's number and a half."""
    keys = [b"key%07d" % (number * 7919 % MANY_KEYS) for number in range(MANY_KEYS)]
    path = shared_folder() / "many-keys.csv"
    with path.open("wb") as file:
        file.write(b"k,n\n")
        for number in range(ROUNDS):
            end = b",%d.5\n" % number
            file.write(end.join(keys) + end)
    return path


class Aggregates(TableTest):
    def check_group(self, row, cells, texts):
        numbers = [Fraction(cell) for cell in cells if cell]
        texts = [text for text in texts if text]
        self.assertEqual(row["count"], str(len(cells)))
        self.assertEqual(row["count_t"], str(len(texts)))
        self.assertEqual(row["distinct_t"], str(len(set(texts))))
        self.assertEqual([row["first_t"], row["last_t"]], texts[:1] + texts[-1:] or ["", ""])
        if not numbers:
            self.assertEqual({row[f"{name}_n"] for name in NUMERIC}, {""})
            return
        for exact in (sum, min, max, statistics.median):
            self.assertEqual(Fraction(row[f"{exact.__name__}_n"]), exact(numbers), exact)
        pairs = [(row["mean_n"], statistics.mean(numbers))]
        if len(numbers) > 1:
            pairs.append((row["stdev_n"], statistics.stdev(numbers)))
        else:
            self.assertEqual(row["stdev_n"], "")
        for found, expected in pairs:
            self.assertAlmostEqual(float(found), expected, delta=abs(expected) * 1e-15)

    def test_all_of_them_on_awkward_keys_and_numbers(self):
        rng = random.Random(1)
        aggregates = [f"{name}:n" for name in NUMERIC]
        aggregates += ["count", "count:t", "distinct:t", "first:t", "last:t"]
        for by, size in ((["a"], 3000), (["b", "a"], 500), ([], 200)):
            header = ["a", "n", "t", "b", "id"]
            rows = [
                [rng.choice(AWKWARD), any_number(rng), *rng.choices(AWKWARD, k=2), number]
                for number in range(size)
            ]
            groups = collections.defaultdict(list)
            for row in rows:
                groups[tuple(row[header.index(name)] for name in by)].append(row)
            options = [word for name in by for word in ("--by", name)]
            output = self.filter(
                to_csv([header, *rows]), "groupby", *options, "--agg", ",".join(aggregates)
            )
            names, *found = from_csv(output)
            keys = [tuple(row[: len(by)]) for row in found]
            self.assertEqual(keys, sorted(groups, key=in_byte_order))
            for key, row in zip(keys, found, strict=True):
                columns = list(zip(*groups[key], strict=True))
                self.check_group(dict(zip(names, row, strict=True)), columns[1], columns[2])

    def test_sums_keep_their_decimals(self):
        data = b"k,n\na,1.50\na,2.5\nb,1e2\nc,-0.05\nd,0.1\nd,0.2\ne,1e300\ne,0.1\ne,-1e300\n"
        self.assertEqual(
            self.sums("a.csv", data).stdout, b"k,sum_n\na,4.00\nb,100\nc,-0.05\nd,0.3\ne,0.1\n"
        )

    def test_a_mean_has_no_needless_digits(self):
        data = b"k,n\na,1\na,0\na,0\nb,-0.1\nc,1000\nc,3000\nd,0\ne,1e-6\n"
        self.assertEqual(
            self.filter(data, "groupby", "--by", "k", "--agg", "mean:n"),
            b"k,mean_n\na,0.3333333333333333\nb,-0.1\nc,2000\nd,0\ne,1e-06\n",
        )

    def test_the_extremes_of_the_range(self):
        cells = ["9" * 38 + "e400", "-" + "9" * 38 + "e400", "1e-400", "9" * 38 + "e400"]
        data = to_csv([["n"], *([cell] for cell in cells)])
        _, found = from_csv(self.filter(data, "groupby", "--agg", "sum:n,stdev:n"))
        self.assertEqual(Fraction(found[0]), sum(map(Fraction, cells)))
        expected = statistics.stdev(map(decimal.Decimal, cells))
        self.assertLess(abs(decimal.Decimal(found[1]) / expected - 1), 1e-15)

    def test_a_sum_that_floats_would_lose_is_the_same_for_any_workers(self):
        data = b"k,n\n" + b"a,1e16\na,1\na,-1e16\n" * 1_000_000
        for workers in (1, 3):
            outcome = self.sums("a.csv", data, "--workers", workers)
            self.assertEqual(outcome.stdout, b"k,sum_n\na,1000000\n")

    def test_json_keeps_its_types(self):
        data = to_json_lines(
            [
                {"user": {"id": 12345678901234567890123}, "n": 0.1, "tag": True},
                {"user": {"id": 12345678901234567890123}, "n": "0.2", "tag": None},
                {"user": {"id": "x"}, "tag": 'é"'},
            ]
        )
        self.assertEqual(
            self.filter(data, "groupby", "--by", "user.id", "--agg", "sum:n,last:tag").decode(),
            '{"user.id":12345678901234567890123,"sum_n":0.3,"last_tag":true}\n'
            '{"user.id":"x","sum_n":null,"last_tag":"é\\""}\n',
        )

    def test_wrong_usage(self):
        for arguments in ([], ["--agg", "sum"], ["--agg", "mode:n"], ["--by", "a,,b"]):
            self.assert_error(self.spillway("groupby", *arguments, status=WRONG_USAGE))
        self.assert_error(self.sums("a.csv", b"k,n\n", "--select", "k", status=FAILED), "'n'")


class LargerThanMemory(TableTest):
    def test_many_keys_survive_a_kill(self):
        aggregates = "count,sum:n,first:n,last:n"
        arguments = ("groupby", "--by", "k", "--agg", aggregates, many_keys(), "-o", self.output)
        self.interrupt(*arguments, *TIGHT, at=has_staged(self.work))
        outcome = self.run_within(32 * MIB, *arguments, *TIGHT)
        self.assert_resumed(outcome)
        rows = b"".join(b"key%07d,4,8.0,0.5,3.5\n" % key for key in range(MANY_KEYS))
        self.assert_same(self.output, b"k,count,sum_n,first_n,last_n\n" + rows)
        self.assert_only_output_left()

    def test_one_group_with_a_median_and_a_distinct_count(self):
        size = 1_200_001
        cells = (b"hot,%d\n" % (number * 7919 % size) for number in range(size))
        path = self.write("hot.csv", b"k,n\n" + b"".join(cells) + b"hot,0\nhot,1200000\nz,4\n")
        outcome = self.run_within(
            32 * MIB, "groupby", "--by", "k", "--agg", "median:n,distinct:n", path, *TIGHT
        )
        self.assertGreater(outcome.stats["spill_bytes_raw"], 32 * MIB)
        self.assertEqual(outcome.stdout, b"k,median_n,distinct_n\nhot,600000,1200001\nz,4,1\n")
