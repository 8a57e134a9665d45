"""pagerank and reverse-links, against worked examples, plain models and networkx."""

import collections
import functools
import os
import random
import unittest
from pathlib import Path

from support import (
    BOM,
    FAILED,
    MIB,
    SANITIZED,
    TIGHT,
    WRONG_USAGE,
    CommandTest,
    files_under,
    joined,
    shared_folder,
    written_bytes,
)

try:
    import networkx
    import scipy  # noqa: F401 - networkx ranks pages with it
except ImportError:
    networkx = None

FOUR_PAGES = b"A B\nB A\nB D\nC A\nD A\nD C\n"
MODELS = ("classic", "surfer", "normalized")


def edge_list(edges):
    return joined(b"%s\t%s" % edge for edge in edges)


def random_edges(count, numbers, seed, spelling=b"%d"):
    """Low numbers are popular, some edges repeat, and many nodes have no links."""
    draw = random.Random(seed).random
    return [
        (spelling % int(draw() ** 2 * numbers * 0.7), spelling % int(draw() ** 4 * numbers))
        for _ in range(count)
    ]


@functools.cache
def wide_graph(spelling):
    """In 32M its ranks take several stripes, and its names several chunks."""
    edges = random_edges(150_000, 1_200_000, seed=1, spelling=spelling)
    path = shared_folder() / f"wide-{len(spelling)}.txt"
    # Repeating every edge changes no rank, and makes numbers dense enough to be used as they are.
    path.write_bytes(edge_list(edges) * (4 if spelling == b"%d" else 1))
    return path, edges


def plain_steps(edges, model, damping):
    """Yields the ranks after 0, 1, 2... iterations."""
    degrees = collections.Counter(source for source, _ in edges)
    nodes = {node for edge in edges for node in edge}
    count = len(nodes)
    ranks = dict.fromkeys(nodes, 1 / count if model == "normalized" else 1.0)
    while True:
        yield ranks
        unlinked = {node: damping * ranks[node] for node in nodes - degrees.keys()}
        spare = sum(unlinked.values())
        if model == "surfer":
            new = {
                node: 0.05 * rank + 0.95 - damping + (spare - unlinked.get(node, 0)) / (count - 1)
                for node, rank in ranks.items()
            }
        elif model == "normalized":
            new = dict.fromkeys(nodes, (1 - damping + spare) / count)
        else:
            new = dict.fromkeys(nodes, 1 - damping)
        for source, target in edges:
            new[target] += damping * ranks[source] / degrees[source]
        ranks = new


def plain_ranks(edges, iterations, model="classic", damping=0.85):
    steps = plain_steps(edges, model, damping)
    for _ in range(iterations):
        next(steps)
    return next(steps)


def parse_ranks(output):
    rows = [line.split(b"\t") for line in output.splitlines()]
    ranks = {node: float(rank) for node, rank in rows}
    assert len(ranks) == len(rows), "a node has two rows"
    return ranks


class RankTest(CommandTest):
    def ranks(self, data, *options):
        return parse_ranks(self.filter(data, "pagerank", *options))

    def assert_close(self, ranks, expected, tolerance=1e-8):
        self.assertEqual(len(ranks), len(expected))
        for node, rank in expected.items():
            if not abs(ranks[node] - rank) <= tolerance * rank:
                self.fail(f"{node} has the rank {ranks[node]}, not {rank}")


class WorkedExampleTest(RankTest):
    def test_classic(self):
        for options, expected in (
            (["--iterations", 1], [1.85, 1.00, 0.58, 0.58]),
            (["--iterations", 2], [1.31, 1.72, 0.39, 0.58]),
            ([], [1.44, 1.37, 0.46, 0.73]),
        ):
            with self.subTest(options):
                ranks = self.ranks(FOUR_PAGES, *options)
                self.assertEqual(list(ranks), [b"A", b"B", b"C", b"D"])
                for rank, rounded in zip(ranks.values(), expected, strict=True):
                    self.assertAlmostEqual(rank, rounded, delta=0.00501)

    def test_surfer(self):
        edges = b"0 1\n0 2\n1 0\n1 2\n1 3\n2 3\n"
        ranks = self.ranks(edges, "--model", "surfer", "--iterations", 1)
        self.assertEqual([round(rank, 3) for rank in ranks.values()], [0.717, 0.858, 1.142, 1.283])

    @unittest.skipUnless(networkx, "needs networkx and scipy")
    def test_normalized_agrees_with_networkx(self):
        edges = random_edges(3000, 900, seed=2, spelling=b"/page/%d")
        expected = networkx.pagerank(networkx.MultiDiGraph(edges), tol=1e-15, max_iter=1000)
        ranks = self.ranks(edge_list(edges), "--model", "normalized")
        self.assert_close(ranks, expected, tolerance=1e-6 / min(expected.values()) / len(expected))
        self.assertAlmostEqual(sum(ranks.values()), 1)

    def test_the_textbook_example_agrees(self):
        path = self.write("edges", edge_list(random_edges(5000, 2000, seed=3, spelling=b"p%d")))
        program = Path(os.environ["SPILLWAY_EXAMPLES"], "pagerank").resolve()
        self.start(path, self.output, program=program).wait()
        expected = parse_ranks(self.spillway("pagerank", "--iterations", 10, path).stdout)
        self.assert_close(parse_ranks(self.output.read_bytes()), expected)
        self.assert_only_output_left()


class ModelTest(RankTest):
    def test_each_model_with_each_kind_of_name(self):
        # Numbers with wide gaps, or past 32 bits, are names like any other.
        for spelling in (b"%d", b"1%04d0000", b"98765432100%d", b"0%d", "ü %d".encode()):
            edges = random_edges(400, 150, seed=4, spelling=spelling)
            for model in MODELS if spelling in (b"%d", b"0%d") else MODELS[:1]:
                with self.subTest(spelling=spelling, model=model):
                    options = ("--model", model, "--damping", 0.6, "--iterations", 3)
                    ranks = self.ranks(edge_list(edges), *options)
                    self.assert_close(ranks, plain_ranks(edges, 3, model, 0.6))

    def test_stops_when_no_rank_moves_by_the_tolerance(self):
        edges = random_edges(400, 150, seed=5)
        path = self.write("edges", edge_list(edges))
        for model in MODELS:
            steps = plain_steps(edges, model, 0.85)
            before, after, count = next(steps), next(steps), 1
            while any(
                abs(after[node] - rank) >= 0.01 * sum(before.values()) / len(before)
                for node, rank in before.items()
            ):
                before, after, count = after, next(steps), count + 1
            with self.subTest(model):
                outcome = self.run_job("pagerank", "--model", model, "--tolerance", 0.01, path)
                self.assertEqual(outcome.stats["counters"]["iterations"], count)
                self.assert_close(parse_ranks(outcome.stdout), after)

    def test_stats_hold_the_documented_counters(self):
        for name, more in ((b"%d", []), (b"page-%d", ["edges_with_names"])):
            edges = [(name % source, name % ((source + 1) % 3)) for source in range(5)]
            outcome = self.run_job("pagerank", self.write("edges", edge_list(edges)))
            documented = ["nodes", "edges", "iterations", *more]
            self.assertCountEqual(outcome.stats["counters"], documented)

    def test_a_tolerance_below_rounding_ends(self):
        ranks = self.ranks(FOUR_PAGES, "--damping", 0.1, "--tolerance", 1e-30)
        self.assertAlmostEqual(sum(ranks.values()), 4)

    def test_smallest_graphs(self):
        for model in MODELS:
            with self.subTest(model):
                self.assertEqual(self.filter(b"# none\n", "pagerank", "--model", model), b"")
                self.assertEqual(self.filter(b"0 0", "pagerank", "--model", model), b"0\t1\n")
        self.assertEqual(self.ranks(b"7 007\n", "--iterations", 0), {b"7": 1, b"007": 1})

    def test_numbers_of_every_length(self):
        edges = [(b"%d" % (10**power - 1), b"%d" % 10**power) for power in range(8)]
        data = edge_list(edges[:1]) * 5_000_000 + edge_list(edges) * 2
        ranks = self.ranks(data, "--iterations", 1)
        self.assertEqual(list(ranks), sorted(ranks, key=int))
        self.assert_close(ranks, plain_ranks(edges, 1))

    def test_wrong_options(self):
        for options in (
            ("--model", "best"),
            ("--damping", "1.5"),
            ("--damping", "nan"),
            ("--damping", "1"),
            ("--tolerance", "0"),
            ("--iterations", "3", "--tolerance", "0.1"),
            ("--model", "surfer", "--damping", "0.96", "--iterations", "1"),
        ):
            with self.subTest(options):
                self.assert_error(self.spillway("pagerank", *options, status=WRONG_USAGE))


class OutOfCoreTest(RankTest):
    def run_tightly(self, *arguments):
        job = self.start_job(*arguments, "-o", self.output, *TIGHT)
        peak = max(job.sample_memory())
        outcome = job.wait()
        if not SANITIZED:
            self.assertLessEqual(peak, 32 * MIB)
        self.assert_spilled(outcome)
        self.assert_only_output_left()
        return outcome

    def test_same_bytes_whatever_the_memory_and_workers(self):
        for spelling in (b"%d", b"http://example.org/%d"):
            with self.subTest(spelling):
                path, edges = wide_graph(spelling)
                command = ("pagerank", "--model", "surfer", "--iterations", 2, path)
                self.run_tightly(*command)
                ranks = parse_ranks(self.output.read_bytes())
                self.assert_close(ranks, plain_ranks(edges, 2, "surfer"))
                roomy = self.spillway(*command, "--memory", "1G", "--workers", 1)
                self.assert_same(roomy.stdout, self.output)

    def test_a_file_named_twice_before_different_files(self):
        # Each pair of files fills a MiB, so that a task may start at either copy.
        repeated = self.write("repeated", b"p\tq\n" * 1024)
        first = self.write("first", b"a\tb\n" * (MIB // 4 - 1024))
        second = self.write("second", b"r\ts\nr\tt\n" * (MIB // 8 - 512))
        paths = (repeated, first, repeated, second)
        outcome = self.spillway("pagerank", "--iterations", 2, "--workers", 2, *paths)
        edges = [(b"p", b"q"), (b"a", b"b"), (b"r", b"s"), (b"r", b"t")]
        self.assert_close(parse_ranks(outcome.stdout), plain_ranks(edges, 2))

    def test_an_adjacency_list_larger_than_memory(self):
        for hub in (b"1", b"hub"):
            with self.subTest(hub):
                edges = [(hub, b"%d" % target) for target in range(2, 1002)] + [(b"2", hub)]
                path = self.write("edges", edge_list(edges) * 2200)
                self.run_tightly("pagerank", "--iterations", 2, path, path)
                self.assert_close(parse_ranks(self.output.read_bytes()), plain_ranks(edges, 2))

    def test_resumes_near_the_kill_and_does_not_fill_the_disk(self):
        path, _ = wide_graph(b"%d")

        def command(iterations):
            return ("pagerank", "--iterations", iterations, path, "-o", self.output, *TIGHT)

        start = self.run_job(*command(0)).stats
        whole = self.run_job(*command(14)).stats
        expected = self.output.read_bytes()
        self.output.unlink()
        # The tasks before the iterations vary by a few.
        tasks_each = round((whole["tasks_run"] - start["tasks_run"]) / 14)
        bytes_each = (whole["spill_bytes_written"] - start["spill_bytes_written"]) // 14
        seen, disk_use = set(), []

        def in_iteration_seven():
            runs = files_under(self.work, ".run")
            seen.update(runs)
            disk_use.append(sum(map(written_bytes, runs)))
            return len(seen) > start["runs_written"] + 6 * tasks_each

        self.interrupt(*command(14), at=in_iteration_seven)
        self.assertLess(max(disk_use), start["spill_bytes_written"] + 2 * bytes_each)
        resumed = self.run_job(*command(14), "--memory", "1G")
        self.assert_resumed(resumed)
        self.assertLess(resumed.stats["tasks_run"], 10 * tasks_each)
        self.assertEqual(resumed.stats["counters"], whole["counters"])
        self.assert_same(self.output, expected)
        self.assert_only_output_left()

    def test_resumes_with_less_memory_while_converging(self):
        path, _ = wide_graph(b"http://example.org/%d")
        command = ("pagerank", "--tolerance", 5, path)
        expected = self.spillway(*command).stdout
        seen = set()

        def iterating():
            seen.update(files_under(self.work, ".run"))
            return len(seen) > 18

        self.interrupt(*command, "-o", self.output, "--memory", "1G", "--workers", 2, at=iterating)
        self.assert_resumed(self.run_tightly(*command))
        self.assert_same(self.output, expected)

    def test_reverse_links(self):
        path, edges = wide_graph(b"http://example.org/%d")
        self.run_tightly("reverse-links", path, path)
        self.assert_same(self.output, edge_list(sorted({edge[::-1] for edge in edges})))


class EdgeListTest(RankTest):
    def links(self, data, *options):
        return self.filter(data, "reverse-links", *options)

    def test_rows_are_distinct_and_in_the_order_of_their_columns(self):
        data = b"z a\x01\nz a\ny a\nz a\n7 007\nx a\0\n"
        self.assertEqual(self.links(data), b"007\t7\na\ty\na\tz\na\0\tx\na\x01\tz\n")

    def test_forms_of_one_graph(self):
        edges = [(b"%d" % (node % 7), b"%d" % (node * node % 11)) for node in range(40)]
        plain = edge_list(edges)
        forms = {
            "spaces": (plain.replace(b"\t", b" "),),
            "columns": (b" " + plain.replace(b"\t", b"   ").replace(b"\n", b" \n "),),
            "commas": (plain.replace(b"\t", b","),),
            "quotes": (joined(b'"%s","%s"' % edge for edge in edges),),
            "windows": (BOM + plain.replace(b"\n", b"\r\n"),),
            "CRLF converted twice": (
                (b"# c\n\nfrom\tto\n" + plain).replace(b"\n", b"\r\r\n"),
                "--header",
            ),
            "windows twice": (plain.replace(b"\n", b"\r\r\n"),),
            "no last newline": (plain[:-1],),
            "comments": (b"# a, b\n\n% c\n" + plain.replace(b"\n", b"\n#\n\n", 9),),
            "long comments": (b"# and so on\n" * 9000 + plain.replace(b"\t", b","),),
            "header": (BOM + b"# c\nfrom page,to page\n" + plain.replace(b"\t", b","), "--header"),
            "sheet": (b"sep=,\na,b\n" + plain.replace(b"\t", b",") + b",\n", "--header"),
            "numeric header": (b"100\t200\n" + plain, "--header"),
        }
        for command in (("reverse-links",), ("pagerank", "--iterations", 2)):
            expected = self.filter(plain, *command)
            for name, (data, *options) in forms.items():
                with self.subTest(name, command=command):
                    self.assertEqual(self.filter(data, *command, *options), expected)

    def test_each_file_has_its_separator_and_header(self):
        tabs = self.write("tabs", b"from\tto\nNew York\ta,b\n")
        commas = self.write("commas", b"from,to\nc,d\ne f,g\n")
        outcome = self.spillway("reverse-links", "--header", tabs, commas)
        self.assertEqual(outcome.stdout, b"a,b\tNew York\nd\tc\ng\te f\n")

    def test_standard_input(self):
        path = self.write("edges", FOUR_PAGES)
        piped = self.spillway("pagerank", "--iterations", 1, stdin=self.pipe_from(path))
        self.assertEqual(piped.stdout, b"A\t1.85\nB\t1\nC\t0.575\nD\t0.575\n")
        self.assert_nothing_left()

    def test_further_columns_get_a_notice(self):
        path = self.write("weighted", b"a b 0.5\nb a 2\n")
        for command in ("pagerank", "reverse-links"):
            with self.subTest(command):
                self.assert_notice(self.spillway(command, path), "2 lines.*columns")
                self.assertEqual(self.spillway(command, path, "--quiet").stderr, "")

    def test_quotes_that_stay_in_names_get_a_notice(self):
        for edge in (b'"a"\t"b"\n', b'a\t"b"\n', b'"a" "b"\n', b'"a b" c\n'):
            for command in ("pagerank", "reverse-links"):
                outcome = self.spillway(command, self.write("edges", edge))
                self.assertIn("on 1 line, quotes were taken as part of a name", outcome.stderr)
        for edge in (b'"a","b"\n', b'6"\t"A" Team\n'):
            self.assertEqual(self.spillway("pagerank", self.write("edges", edge)).stderr, "")

    def test_commas_in_names(self):
        self.assertEqual(self.links(b'"Paris, TX",b\n'), b"b\tParis, TX\n")
        outcome = self.spillway("reverse-links", self.write("edges", b"a, b\n"))
        self.assertEqual(outcome.stdout, b"b\ta,\n")
        self.assert_notice(outcome, "comma")

    def test_bad_lines(self):
        for good, bad in (
            (b"1 2\n", b"3\n"),
            (b"a\tb\n", b"c d\n"),
            (b"a,b\n", b",d\n"),
            (b"a,b\n", b"c\td,e\n"),
            (b"a,b\n", b'"c""d",e\n'),
            (b"a b\n", b"c d\re f\n"),
            (b"a b\n", b"# c\re f\n"),
        ):
            path = self.write("edges", good * 9 + bad + good * 9 + bad)
            for command in (("reverse-links",), ("pagerank", "--iterations", 1)):
                with self.subTest(bad, command=command):
                    outcome = self.spillway(*command, path, status=FAILED)
                    self.assert_error(outcome, f"{path}, line 10", "--skip-bad")
                    outcome = self.spillway(*command, path, "--skip-bad", 1, status=FAILED)
                    self.assertIn(f"{path}, line 20", outcome.stderr)
                    outcome = self.run_job(*command, path, "--skip-bad", 2)
                    self.assertEqual(outcome.stats["counters"]["bad_records"], 2)
                    self.assertEqual(outcome.stdout, self.filter(good, *command))

    def test_a_header_hides_no_carriage_returns(self):
        path = self.write("edges", b"from,to\ra,b\r")
        self.assert_error(self.spillway("pagerank", "--header", path, status=FAILED), "carriage")

    def test_semicolons_are_named(self):
        path = self.write("edges", b"a;b\n")
        self.assert_error(self.spillway("pagerank", path, status=FAILED), "semicolon")

    def test_utf16_is_refused(self):
        path = self.write("edges", "a b\n".encode("utf-16"))
        self.assert_error(self.spillway("pagerank", path, status=FAILED), path, "--encoding UTF-16")
