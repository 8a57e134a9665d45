"""The example programs give the answers that the documentation shows."""

import collections
import os
import random
from pathlib import Path

from support import CommandTest, count_table, count_words, random_text


class ExampleTest(CommandTest):
    def start_example(self, name, path):
        program = Path(os.environ["SPILLWAY_EXAMPLES"], name).resolve()
        return self.start(path, self.output, program=program)

    def check(self, name, data, expected):
        self.start_example(name, self.write("input", data)).wait()
        self.assert_same(self.output, expected)
        self.assert_only_output_left()

    def test_wordcount_worked_example(self):
        self.check("wordcount", b"to be or\nnot to be\n", b"be\t2\nnot\t1\nor\t1\nto\t2\n")

    def test_wordcount_of_many_words(self):
        text = random_text(2_000_000, seed=1)
        self.check("wordcount", text, count_table(count_words(text)))

    def test_factors_worked_example(self):
        self.check("factors", b"WR\t10\n", b"WR\t17\n")

    def test_factors_of_many_numbers(self):
        generator = random.Random(1)
        rows = [
            (b"key%d" % generator.randrange(300), generator.randrange(2, 500)) for _ in range(3000)
        ]
        sums = collections.Counter()
        for key, number in rows:
            sums[key] += sum(factor for factor in range(2, number + 1) if number % factor == 0)
        self.check("factors", count_table(rows), count_table(sorted(sums.items())))

    def test_missing_input(self):
        absent = self.scratch / "absent"
        for name in ("wordcount", "factors"):
            with self.subTest(name):
                outcome = self.start_example(name, absent).wait(None)
                self.assertGreater(outcome.status, 0)
                self.assertIn(str(absent), outcome.stderr)
                self.assert_nothing_left()
