"""`shuffle` writes a uniform permutation that the seed and the number of records fix."""

import collections
import itertools

from support import BOM, MIB, TIGHT, CommandTest, has_staged, joined, medium_records


def numbered(count):
    return joined(b"%d" % number for number in range(count))


def chi_square(observations, kinds):
    counts = collections.Counter(observations)
    expected = sum(counts.values()) / len(kinds)
    return sum((counts[kind] - expected) ** 2 / expected for kind in kinds)


class ShuffleTest(CommandTest):
    def permutation(self, count, *flags):
        return [int(line) for line in self.filter(numbered(count), "shuffle", *flags).split()]

    def test_the_order_is_the_same_in_every_release(self):
        self.assertEqual(self.permutation(10), [0, 8, 4, 7, 9, 5, 2, 3, 1, 6])
        self.assertEqual(self.permutation(10, "--seed", "0"), self.permutation(10))

    def test_bytes_and_files_have_no_say(self):
        lines = [BOM + b"a", b"", b"b\r", b"\xff\t", b"", b"long" * 100, b"c"]
        order = self.permutation(len(lines), "--seed", "7")
        for flags, end in (([], b"\n"), (["-z"], b"\0")):
            paths = [self.write("z", end.join(lines[:3])), self.write("a", end.join(lines[3:]))]
            actual = self.spillway("shuffle", "--seed", "7", *flags, *paths).stdout
            self.assert_same(actual, joined((lines[number] for number in order), end))

    def test_empty_input(self):
        self.assertEqual(self.permutation(0), [])

    def test_head_starts_the_whole_permutation(self):
        whole = self.permutation(5000)
        for head in (0, 1, 100, 6000):
            self.assertEqual(self.permutation(5000, "--head", str(head)), whole[:head])

    def test_orders_are_uniform_and_seeds_independent(self):
        count = 96_000
        first, second = (self.permutation(count, "--seed", seed) for seed in "01")
        self.assertEqual(sorted(first), list(range(count)))
        # Chance exceeds these bounds once in a thousand times.
        places = sorted(range(count), key=first.__getitem__)
        fours = (places[start : start + 4] for start in range(0, count, 4))
        orders = (tuple(sorted(range(4), key=four.__getitem__)) for four in fours)
        self.assertLess(chi_square(orders, list(itertools.permutations(range(4)))), 49.7)
        for numbers in (first, [places[number] for number in second]):
            tenths = ((10 * at // count, 10 * number // count) for at, number in enumerate(numbers))
            self.assertLess(chi_square(tenths, list(itertools.product(range(10), repeat=2))), 126.1)

    def test_spills_resumes_and_keeps_to_the_budget(self):
        lines = medium_records().read_bytes().splitlines()
        arguments = ("shuffle", *TIGHT, medium_records(), "-o", self.output)
        self.interrupt(*arguments, at=has_staged(self.folder))
        self.assert_resumed(self.run_within(32 * MIB, *arguments))
        expected = joined(lines[number] for number in self.permutation(len(lines)))
        self.assert_same(self.output, expected)
        self.assert_only_output_left()
