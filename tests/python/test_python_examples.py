"""Each example against an answer that is worked out without RDDs."""

import collections
import math
import random

from python_support import EXAMPLES, ScriptTest


class Examples(ScriptTest):
    def run_example(self, name, lines, *arguments):
        data = self.write("input", "".join(line + "\n" for line in lines).encode())
        return self.submit("--memory", "32M", EXAMPLES / name, data, *arguments)

    def assert_table(self, expected, places=9):
        parts = sorted(self.output.glob("part-*"))
        rows = [line.split("\t") for part in parts for line in part.read_text().splitlines()]
        self.assertCountEqual([tuple(row[:-1]) for row in rows], list(expected))
        for *key, number in rows:
            self.assertAlmostEqual(float(number), expected[tuple(key)], places)
        self.assertTrue((self.output / "_SUCCESS").exists())

    def test_word_count(self):
        text = "".join(random.Random(1).choices("abcé字  \n", k=300_000))
        self.run_example("word_count.py", text.split("\n"), self.output)
        self.assert_table(collections.Counter((word,) for word in text.split()))

    def test_tfidf(self):
        self.run_example("tfidf.py", ["a\tto be or", "b\tNot to be not", "c\tto"], self.output)
        self.assert_table(
            {
                **{(document, "to"): 0 for document in "abc"},
                **{(document, "be"): math.log(3 / 2) for document in "ab"},
                ("a", "or"): math.log(3),
                ("b", "not"): 2 * math.log(3),
            }
        )

    def test_pagerank(self):
        edges = ["A B", "B A", "B D", "C A", "D A", "D C"]
        self.run_example("pagerank.py", edges, 2, self.output)
        self.assert_table({("A",): 1.3081, ("B",): 1.7225, ("C",): 0.3944, ("D",): 0.575}, places=3)

    def test_logistic_regression(self):
        generator = random.Random(1)
        points = [(1, generator.gauss(0, 1), generator.gauss(0, 1)) for _ in range(300)]
        labels = [int(2 * x - y + generator.gauss(0, 1) > 0) for _, x, y in points]
        weights = [0, 0, 0]
        for _ in range(5):
            scores = [sum(map(lambda w, x: w * x, weights, point)) for point in points]
            errors = [1 / (1 + math.exp(-score)) - label for score, label in zip(scores, labels)]
            for axis in range(3):
                weights[axis] -= sum(e * point[axis] for e, point in zip(errors, points)) / 300
        lines = [f"{label} {x} {y}" for label, (_, x, y) in zip(labels, points)]
        printed = self.run_example("logistic_regression.py", lines, 5).stdout.split()
        for found, expected in zip(printed, weights, strict=True):
            self.assertAlmostEqual(float(found), expected)

    def test_word_alignment(self):
        corpus = [("das Haus", "the house"), ("das Buch", "the book"), ("ein Buch", "a book")]
        table = collections.defaultdict(lambda: 1)
        for _ in range(3):
            counts, totals = collections.Counter(), collections.Counter()
            for sentence, translation in corpus:
                sources = ["<none>", *sentence.split()]
                for target in translation.split():
                    for source in sources:
                        share = table[source, target] / sum(table[word, target] for word in sources)
                        counts[source, target] += share
                        totals[source] += share
            table = {pair: count / totals[pair[0]] for pair, count in counts.items()}
        self.assertGreater(table["Buch", "book"], 0.5)
        self.run_example("word_alignment.py", map("\t".join, corpus), 3, self.output)
        self.assert_table(table)
