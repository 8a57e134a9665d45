"""Words, documents and the commands on them agree with plain Python."""

import collections
import csv
import functools
import gzip
import heapq
import io
import itertools
import json
import math
import random
import re
import unicodedata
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
    count_table,
    files_under,
    joined,
    random_text,
    shared_folder,
    written_bytes,
)

DICTIONARY = Path("/usr/share/dictd/gcide.dict.dz")
AMPLE = ("--memory", "1G", "--workers", "3")
PETS = b"a\tThe cat sat, the CAT!\nb\tdog sat\nc\t\nd\tdog dog cat\n"


def words_of(text):
    if text.isascii():
        return re.findall(rb"[a-z0-9]+", text.lower())
    decoded = text.decode(errors="replace")
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", decoded).casefold())
    kinds = "".join(unicodedata.category(character)[0] for character in folded)
    return [folded[slice(*word.span())].encode() for word in re.finditer("[LN][LNM]*", kinds)]


def ngram_table(text, split, length):
    lines = map(split, text.split(b"\n"))
    runs = (line[at : at + length] for line in lines for at in range(len(line) - length + 1))
    return count_table(sorted(collections.Counter(map(b" ".join, runs)).items()))


def as_lines(documents):
    return joined(name + b"\t" + text.replace(b"\n", b" ") for name, text in documents.items())


def bags_of(documents, split=words_of):
    return {name: collections.Counter(split(text)) for name, text in documents.items()}


def index_table(bags):
    postings = ((term, name, count) for name, bag in bags.items() for term, count in bag.items())
    return joined(b"%s\t%s\t%d" % posting for posting in sorted(postings))


def weights_of(bags, max_df=math.inf):
    frequencies = collections.Counter(itertools.chain.from_iterable(bags.values()))
    return {
        name: {
            term: count * math.log(len(bags) / frequencies[term])
            for term, count in bag.items()
            if frequencies[term] <= max_df
        }
        for name, bag in bags.items()
    }


def unit(vector):
    length = math.hypot(*vector.values())
    return {term: weight / length for term, weight in vector.items() if weight > 0}


def cosines(vectors, others):
    """Yields each vector's name, and its cosines with those of the others that share a term."""
    holders = collections.defaultdict(list)
    for name, vector in others.items():
        for term, weight in unit(vector).items():
            holders[term].append((name, weight))
    for name, vector in vectors.items():
        scores = collections.defaultdict(float)
        for term, weight in unit(vector).items():
            for other, other_weight in holders[term]:
                scores[other] += weight * other_weight
        yield name, scores


def rows_of(output):
    return [line.split(b"\t") for line in output.split(b"\n")[:-1]]


@functools.cache
def dictionary_pages(count, size):
    with gzip.open(DICTIONARY) as file:
        file.seek(MIB)
        return {b"page %d" % number: file.read(size) for number in range(count)}


def planted_topics(topics, documents, seed, length=40):
    """Half of a document's words are common to all. Its name starts with its topic."""
    generator = random.Random(seed)
    zipf = list(itertools.accumulate(1 / rank for rank in range(1, 1001)))
    texts = {}
    for number in range(documents):
        # Later topics are up to three times as large.
        (topic,) = generator.choices(range(topics), range(topics, 5 * topics, 4))
        ranks = generator.choices(range(len(zipf)), cum_weights=zipf, k=length)
        words = [b"t%dw%d" % (topic, rank) for rank in ranks[::2]]
        words += [b"w%d" % rank for rank in ranks[1::2]]
        texts[b"%d-%d" % (topic, number)] = b" ".join(words)
    return texts


@functools.cache
def wide_documents():
    """Their shared terms outgrow 32M, as do those of the two longest alone."""
    words = [b"%x" % (number * 2654435761 % (1 << 40)) for number in range(180_000)]
    documents = {b"long": b" ".join(words), b"longer": b" ".join(words[9000:] + words[:20_000])}
    for number in range(300):
        documents[b"short %d" % number] = b" ".join(words[number * 50 : number * 50 + 120])
    folder = shared_folder() / "wide"
    folder.mkdir()
    for name, text in documents.items():
        (folder / name.decode()).write_bytes(text)
    return folder, {bytes(folder) + b"/" + name: text for name, text in documents.items()}


class TextTest(CommandTest):
    def assert_weights(self, output, bags):
        weights = weights_of(bags)
        expected = [(name, term) for name in sorted(bags) for term in sorted(bags[name])]
        rows = rows_of(output)
        self.assertTrue([(name, term) for name, term, _ in rows] == expected)
        for name, term, weight in rows:
            if not math.isclose(float(weight), weights[name][term], rel_tol=1e-8):
                self.fail(f"{name} {term}: {weight}, not {weights[name][term]}")

    def assert_neighbours(self, output, vectors, top):
        rows = rows_of(output)
        self.assertTrue(rows == sorted(rows, key=lambda row: (row[0], -float(row[2]), row[1])))
        found = collections.defaultdict(dict)
        for name, other, cosine in rows:
            found[name][other] = float(cosine)
        self.assertEqual(sum(map(len, found.values())), len(rows))
        for name, scores in cosines(vectors, vectors):
            scores.pop(name, None)
            best = [score for score in heapq.nlargest(top, scores.values()) if score >= 5e-8]
            for (other, cosine), wanted in zip(found[name].items(), best, strict=True):
                self.assertAlmostEqual(cosine, wanted, delta=2e-7)
                self.assertAlmostEqual(cosine, scores[other], delta=2e-7)

    def same_in_any_budget(self, *arguments):
        """Returns the output, and the figures of the tight and the ample run."""
        tight, ample = (self.run_job(*arguments, *budget) for budget in (TIGHT, AMPLE))
        self.assert_same(tight.stdout, ample.stdout)
        self.assert_nothing_left()
        return tight.stdout, tight.stats, ample.stats


class WordsTest(CommandTest):
    def test_spellings_of_a_word_agree(self):
        cases = {
            "Caf\u00e9 cafe\u0301 CAF\u00c9 \uff23\uff21\uff26\u00c9": "caf\u00e9\t4\n",
            "Stra\u00dfe STRASSE stras\u00adse": "strasse\t3\n",
            "\ufb01n fin\u00a0FIN\u200bfin\u2014fin": "fin\t5\n",
            "don't snake_case 3.14": "14\t1\n3\t1\ncase\t1\ndon\t1\nsnake\t1\nt\t1\n",
            "\u0939\u093f\u0902\u0926\u0940 \u0301": "\u0939\u093f\u0902\u0926\u0940\t1\n",
            "": "",
        }
        for text, expected in cases.items():
            with self.subTest(text):
                counts = self.filter(text.encode(), "wordcount", "--tokens", "words")
                self.assertEqual(counts.decode(), expected)

    def test_mixed_scripts_and_stray_bytes(self):
        foreign = "\u00c9\u00df\u03a3\u0416\u4e2d\ud55c\u0301\u0663\u00bd\u2026\U0001d400\ufdfa"
        parts = [character.encode() for character in foreign + "aZ09@[`{/: \t\n\0\x10"]
        parts += [b"\xff", b"\xc3", b"plain ASCII for a whole Vector or two"]
        text = b"".join(random.Random(1).choices(parts, k=60_000))
        text += ("\n" + "\u0416e\u0301" * 99 + "\u4e2d\u0416\u0301" * 2000).encode()
        for tokens, split in (("words", words_of), ("whitespace", bytes.split)):
            for length in (1, 2, 5):
                with self.subTest(tokens=tokens, length=length):
                    counts = self.filter(text, "wordcount", "--tokens", tokens, "--ngram", length)
                    self.assert_same(counts, ngram_table(text, split, length))

    def test_ngrams_that_spill(self):
        text = random_text(2 * MIB, seed=5)
        outcome = self.run_job("wordcount", self.write("text", text), "--ngram", 3, *TIGHT)
        self.assert_spilled(outcome)
        self.assert_same(outcome.stdout, ngram_table(text, bytes.split, 3))


class DocumentsTest(TextTest):
    def test_worked_example(self):
        self.assertEqual(
            self.filter(PETS, "tfidf", "--lines"),
            b"a\tcat\t1.38629436\na\tsat\t0.693147181\na\tthe\t2.77258872\n"
            b"b\tdog\t0.693147181\nb\tsat\t0.693147181\nd\tcat\t0.693147181\nd\tdog\t1.38629436\n",
        )

    def test_files_are_named_by_their_paths_and_empty_ones_count(self):
        texts = {"empty": b"", "marked": BOM + b"one two\r\n", "sub/plain": b"Two\nthree"}
        documents = {bytes(self.write(f"in/{name}", text)): text for name, text in texts.items()}
        documents[bytes(self.write("in/z.gz", gzip.compress(b"two")))] = b"two"
        self.assert_weights(self.spillway("tfidf", self.scratch / "in").stdout, bags_of(documents))

    def test_a_name_cannot_break_a_row(self):
        path = self.write("a\tb\nc", b"word")
        expected = b"word\t%s/a\\tb\\nc\t1\n" % bytes(self.scratch)
        self.assertEqual(self.spillway("index", path).stdout, expected)

    def test_lines_with_one_id_are_one_document(self):
        lines = BOM + b"b\tx y\r\n\r\n \t\na\tx\tz\r\nb\tx"
        self.assert_weights(
            self.filter(lines, "tfidf", "--lines"), bags_of({b"a": b"x z", b"b": b"x y x"})
        )

    def test_terms_and_names_that_are_prefixes_of_others(self):
        terms = [stem + b"\0" * size for stem in (b"k", b"12345678", b"\xff") for size in range(12)]
        names = [b"n", b"n\0", b"n\1", b"n\1\1", b"n ", b"\xff"]
        choose = random.Random(2).choices
        documents = {name: b" ".join(choose(terms, k=70)) for name in names}
        output = self.filter(as_lines(documents), "index", "--lines", "--tokens", "whitespace")
        self.assertEqual(output, index_table(bags_of(documents, bytes.split)))

    def test_no_documents(self):
        for command in (["index"], ["tfidf"], ["similar"], ["kmeans", "-k", 2]):
            with self.subTest(command):
                self.assertEqual(self.filter(b"", *command, "--lines"), b"")

    def test_malformed_lines(self):
        path = self.write("bad", PETS + b"no tab\n\tno name\n")
        self.assert_error(self.spillway("tfidf", "--lines", path, status=FAILED), path, "line 5")
        outcome = self.spillway("tfidf", "--lines", path, "--skip-bad", 1, status=FAILED)
        self.assertIn("line 6", outcome.stderr)
        outcome = self.run_job("tfidf", "--lines", path, "--skip-bad", 2)
        self.assertEqual(outcome.stats["counters"]["bad_records"], 2)
        self.assertEqual(outcome.stdout, self.filter(PETS, "tfidf", "--lines"))

    def test_quotes_around_an_id_get_a_notice_whose_advice_works(self):
        path = self.write("quoted", b'"a"\t"cat"\n"b"\t"dog"\n')
        advice = "--no-header --quote --id 1 --text 2"
        for command in (["index"], ["tfidf"], ["similar"], ["kmeans", "-k", 2]):
            self.assert_notice(self.spillway(*command, "--lines", path), f"text: 2; {advice}")
        outcome = self.spillway("index", path, *advice.split())
        self.assertEqual(outcome.stdout, b"cat\ta\t1\ndog\tb\t1\n")

    def test_lines_that_end_with_cr_alone(self):
        path = self.write("old", PETS.replace(b"\n", b"\r"))
        self.assert_error(self.spillway("index", "--lines", path, status=FAILED), path, "CR")

    def test_utf16_needs_its_encoding_named(self):
        path = self.write("wide", PETS.decode().encode("utf-16"))
        for mode in ([], ["--lines"]):
            self.assert_error(self.spillway("index", path, *mode, status=FAILED), "--encoding")
        output = self.spillway("index", "--lines", path, "--encoding", "UTF-16").stdout
        self.assertEqual(output, self.filter(PETS, "index", "--lines"))

    def test_wrong_usage(self):
        cases = [
            ["index", "--tokens", "letters"],
            ["wordcount", "--ngram", 0],
            ["kmeans"],
            ["index", "--id", "name"],
            ["index", "--lines", "--text", "body"],
            ["tfidf", "--text", "body", "--select", "name"],
            ["wordcount", "--format", "csv"],
            *([command, "--skip-bad", 1] for command in ("wordcount", "index")),
            ["kmeans", "-k", 0],
            ["similar", "--top", 0],
            *(["similar", "--max-df", limit] for limit in ("0", "1.5", "-.1", "200%", "%", "x")),
        ]
        for arguments in cases:
            with self.subTest(arguments):
                self.assert_error(self.spillway(*arguments, status=WRONG_USAGE))


class TableTest(TextTest):
    def setUp(self):
        super().setUp()
        self.documents = planted_topics(3, 1500, seed=6)
        self.documents[b"tab\t"] = 'Two "lines",\nof caf\u00e9 text'.encode()
        self.documents[b"long"] = b"more than one bag " * 10_000
        self.documents[b"none"] = b""
        rows = [(name.decode(), text.decode()) for name, text in self.documents.items()]
        table = io.StringIO()
        csv.writer(table).writerows([("name", "body"), *rows])
        objects = (json.dumps({"body": text, "name": name}).encode() for name, text in rows)
        self.paths = [
            self.write("rows.csv", table.getvalue().encode()),
            self.write("rows.jsonl", joined(objects)),
        ]

    def test_rows_named_by_a_column(self):
        bags = {name.replace(b"\t", b"\\t"): bag for name, bag in bags_of(self.documents).items()}
        for path in self.paths:
            output = self.spillway("tfidf", path, "--text", "body", "--id", "name").stdout
            self.assert_weights(output, bags)

    def test_rows_named_by_their_numbers(self):
        numbered = {b"%d" % row: text for row, text in enumerate(self.documents.values(), 1)}
        for path in self.paths:
            output, _, _ = self.same_in_any_budget("index", path, "--text", "body")
            self.assert_same(output, index_table(bags_of(numbered)))

    def test_ngrams_stay_within_a_line_of_a_cell(self):
        expected = ngram_table(joined(self.documents.values()), bytes.split, 2)
        for path in self.paths:
            output = self.spillway("wordcount", path, "--text", "body", "--ngram", 2).stdout
            self.assert_same(output, expected)

    def test_conditions_and_bad_rows(self):
        path = self.write("small.csv", b"name,body,year\na,x,1\nb,y,2\n,z,3\n")
        command = ("index", path, "--text", "body", "--id", "name", "--where", "year > 1")
        self.assert_error(self.spillway(*command, status=FAILED), path, "line 4", "--id")
        self.assertEqual(self.spillway(*command, "--skip-bad", 1).stdout, b"y\tb\t1\n")
        self.assert_error(self.spillway("tfidf", path, "--text", "absent", status=FAILED), "absent")


@unittest.skipUnless(DICTIONARY.exists(), "needs the dict-gcide package")
class RealTextTest(TextTest):
    def test_index_and_tfidf(self):
        documents = dictionary_pages(1000, 2000)
        path = self.write("pages", as_lines(documents))
        bags = bags_of(documents)
        self.assert_same(self.same_in_any_budget("index", "--lines", path)[0], index_table(bags))
        self.assert_weights(self.same_in_any_budget("tfidf", "--lines", path)[0], bags)

    def test_similar(self):
        documents = dictionary_pages(300, 1000)
        path = self.write("pages", as_lines(documents))
        cases = [
            ([], 10, math.inf),
            (["--top", 3, "--max-df", "0.1"], 3, 30),
            (["--top", 1, "--max-df", "29%"], 1, 87),
            (["--top", 5000, "--max-df", 4], 5000, 4),
            (["--top", 2, "--max-df", 2], 2, 2),
        ]
        for options, top, max_df in cases:
            with self.subTest(options):
                output, _, _ = self.same_in_any_budget("similar", "--lines", path, *options)
                self.assert_neighbours(output, weights_of(bags_of(documents), max_df), top)

    def test_kmeans_ends_with_each_document_at_its_nearest_centroid(self):
        documents = dictionary_pages(600, 1000)
        output = self.filter(as_lines(documents), "kmeans", "--lines", "-k", 7)
        clusters = dict(rows_of(output))
        vectors = weights_of(bags_of(documents))
        sums = collections.defaultdict(collections.Counter)
        for name, vector in vectors.items():
            sums[clusters[name]].update(unit(vector))
        self.assertEqual(sorted(map(int, sums)), list(range(7)))
        for name, scores in cosines(vectors, sums):
            self.assertAlmostEqual(scores[clusters[name]], max(scores.values()), delta=1e-7)


class WideTest(TextTest):
    def test_tfidf_joins_on_disk(self):
        folder, documents = wide_documents()
        output, tight, ample = self.same_in_any_budget("tfidf", folder)
        self.assertGreater(tight["shuffles"], ample["shuffles"])
        self.assert_weights(output, bags_of(documents))

    def test_similar_adds_up_the_parts_of_long_vectors(self):
        folder, documents = wide_documents()
        output, _, _ = self.same_in_any_budget("similar", folder, "--top", 4)
        self.assert_neighbours(output, weights_of(bags_of(documents)), 4)

    def test_similar_through_the_lists_of_rare_terms(self):
        """One document has more neighbours than a task can keep sums for, and most of them tie."""
        hub = b" ".join(b"own%d" % number for number in range(30_000))
        documents = {b"%05d" % n: b"own%d ring%d ring%d" % (n, n, n + 1) for n in range(30_000)}
        documents |= {b"12000 hub": hub}
        for n in range(400):
            documents[b"x%d" % n] = b"a%d b%d b%d c%d" % (n // 8, n % 57, n % 57, n * 7 % 101)
        path = self.write("lines", as_lines(documents))
        command = ("similar", "--lines", path, "--top", 3, "--max-df")
        output, by_terms, _ = self.same_in_any_budget(*command, 8)
        # No term is in 9 to 99 documents, so this changes only the method.
        by_blocks = self.run_job(*command, 99)
        self.assertGreater(by_terms["shuffles"], by_blocks.stats["shuffles"])
        self.assert_same(output, by_blocks.stdout)

    def test_kmeans(self):
        folder, documents = wide_documents()
        output, _, _ = self.same_in_any_budget("kmeans", folder, "-k", 3, "--iterations", 2)
        self.assertEqual([name for name, _ in rows_of(output)], sorted(documents))

    def test_ties_go_to_earlier_names_however_long_those_are(self):
        names = [b"%04d" % number + b"." * 2000 for number in range(300)]
        documents = {name: b"twin" for name in names} | {b"other": b"word"}
        path = self.write("twins", as_lines(documents))
        output, _, _ = self.same_in_any_budget("similar", "--lines", path, "--top", 2)
        pairs = [(name, other) for name in names for other in [n for n in names if n != name][:2]]
        self.assert_same(output, joined(b"%s\t%s\t1.0000000" % pair for pair in pairs))

    @unittest.skipIf(SANITIZED, "a sanitizer takes memory of its own")
    def test_memory(self):
        folder, _ = wide_documents()
        for command in (["similar"], ["kmeans", "-k", 3, "--iterations", 1]):
            with self.subTest(command):
                job = self.start(*command, folder, *TIGHT)
                self.assertLessEqual(max(job.sample_memory()), 32 * MIB)
                job.wait()


class KmeansTest(TextTest):
    def test_recovers_planted_topics(self):
        for topics, documents, seed in ((2, 80, 0), (5, 200, 1), (12, 2000, 3)):
            with self.subTest(topics=topics, seed=seed):
                lines = as_lines(planted_topics(topics, documents, seed))
                output = self.filter(lines, "kmeans", "--lines", "-k", topics, "--seed", seed)
                rows = rows_of(output)
                pairs = {(name.split(b"-")[0], int(cluster)) for name, cluster in rows}
                self.assertEqual(len(rows), documents)
                self.assertEqual(sorted(cluster for _, cluster in pairs), list(range(topics)))

    def test_more_clusters_than_documents(self):
        for clusters in (3, 600, (1 << 63) - 1):
            output = self.filter(b"a\tx\nb\ty\nc\tz\n", "kmeans", "--lines", "-k", clusters)
            self.assertCountEqual([cluster for _, cluster in rows_of(output)], [b"0", b"1", b"2"])

    def test_resumes_near_its_iteration_and_keeps_its_disk_use(self):
        # Without topics, documents go on moving.
        path = self.write("noise", as_lines(planted_topics(1, 12_000, seed=4, length=20)))
        command = ("kmeans", "--lines", path, "-k", 6, "--iterations", 24, "-o", self.output)
        whole = self.run_job(*command, *AMPLE)
        expected = self.output.read_bytes()
        self.output.unlink()
        sizes = {}
        seen = set()

        def most_runs_were_seen():
            runs = files_under(self.work, ".run")
            seen.update(runs)
            sizes[len(seen)] = sum(map(written_bytes, runs))
            return len(seen) > whole.stats["runs_written"] * 3 // 4

        self.interrupt(*command, *AMPLE, at=most_runs_were_seen)
        early, late = (
            max(size for count, size in sizes.items() if (count > len(seen) * 2 // 3) == is_late)
            for is_late in (False, True)
        )
        self.assertLessEqual(late, early)
        resumed = self.run_job(*command, *AMPLE)
        self.assert_resumed(resumed)
        self.assertLess(resumed.stats["tasks_run"], whole.stats["tasks_run"] / 3)
        self.assert_same(self.output, expected)
        self.assert_only_output_left()
