"""Compressed input and output, and other encodings."""

import functools
import gzip
import os
import shutil
import unittest
import zlib

from support import (
    FAILED,
    MIB,
    OLD_OUTPUT,
    SANITIZED,
    TIGHT,
    WRONG_USAGE,
    CommandTest,
    count_table,
    count_words,
    has_staged,
    joined,
    limit_file_size,
    medium_records,
    random_text,
    run_tool,
    save_tool_output,
    sorted_copy,
)

TOOLS = {".gz": "gzip", ".zst": "zstd", ".bz2": "bzip2", ".xz": "xz"}
TOOLS |= {".lz4": "lz4", ".deflate": "deflate"}
TEXT = random_text(300_000, seed=11)


def pack(extension, data, *options):
    if extension == ".deflate":
        return zlib.compress(data)
    return run_tool(TOOLS[extension], "-c", *(options or ["-1"]), data=data)


def unpack(path):
    return run_tool(TOOLS[path.suffix], "-dc", path)


def sort_lines(text):
    return joined(sorted(text.splitlines()))


@functools.cache
def medium_archive(extension):
    plain = medium_records()
    return save_tool_output(plain.with_suffix(extension), TOOLS[extension], "-1c", plain)


def assert_within(test, job, megabytes):
    samples = job.sample_memory()
    job.wait()
    if not SANITIZED:
        test.assertLessEqual(max(samples), megabytes * MIB)


class Archives(CommandTest):
    def test_members_that_break_inside_a_line(self):
        pieces = [TEXT[:7], b"", TEXT[7:100_001], TEXT[100_001:-1]]
        for extension in TOOLS:
            with self.subTest(extension):
                members = b"".join(pack(extension, piece) for piece in pieces)
                path = self.write("in" + extension, members + bytes(512))
                self.assert_same(self.spillway("sort", path).stdout, sort_lines(TEXT))

    def test_many_files_of_all_kinds(self):
        texts = [random_text(1 + 37 * number, seed=number) for number in range(300)]
        packed = {extension: pack(extension, TEXT) for extension in TOOLS}
        for number, text in enumerate(texts):
            if number % 5:
                self.write(f"in/{number}.GZ", gzip.compress(text[:-1]))
            else:
                self.write(f"in/{number}", text)
        for extension, data in packed.items():
            self.write("in/full" + extension, data)
            self.write("in/0-empty" + extension, pack(extension, b""))
        expected = count_table(count_words(b"".join(texts) + TEXT * len(TOOLS)))
        for workers in (0, 3):
            outcome = self.spillway("wordcount", self.scratch / "in", "--workers", workers)
            self.assert_same(outcome.stdout, expected)
        self.assert_nothing_left()

    def test_one_bad_archive_of_three_is_named(self):
        self.output.write_bytes(OLD_OUTPUT)
        for extension, tool in TOOLS.items():
            whole = pack(extension, TEXT)
            middle = len(whole) // 2
            good = self.write("good" + extension, whole)
            faults = {
                "short": whole[:-7],
                "flipped": whole[:middle] + bytes([whole[middle] ^ 16]) + whole[middle + 1 :],
                "second-header": whole + b"?" + whole[1:],
                "second-short": whole + whole[:3],
                "no-bytes": b"",
                "plain": TEXT,
            }
            for name, data in faults.items():
                with self.subTest(name + extension):
                    bad = self.write(name + extension, data)
                    command = ("sort", good, bad, good, "-o", self.output)
                    outcome = self.spillway(*command, status=None)
                    self.assertNotEqual(outcome.status, 0)
                    self.assert_error(outcome, bad, tool)
                    # A task may have committed the first archive.
                    shutil.rmtree(self.work, ignore_errors=True)
        self.assert_same(self.output, OLD_OUTPUT)

    def test_truncation_found_after_tasks_have_committed(self):
        bad = self.write("cut.zst", medium_archive(".zst").read_bytes()[:-7])
        for _ in range(2):
            outcome = self.spillway("wordcount", bad, "-o", self.output, *TIGHT, status=FAILED)
            self.assertIn(f"{bad}: the zstd data is cut short", outcome.stderr)
            self.assertFalse(self.output.exists())

    def test_large_archive_inside_the_budget(self):
        job = self.start("sort", medium_archive(".gz"), "-o", self.output, *TIGHT)
        assert_within(self, job, 32)
        self.assert_same(self.output, sorted_copy(medium_records()))
        self.assert_only_output_left()

    def test_tasks_commit_while_it_is_decoded_and_are_reused(self):
        archive = self.write("in.gz", medium_archive(".gz").read_bytes() * 3)
        command = ("sort", "-u", archive, "-o", self.output)
        job = self.start(*command, *TIGHT).pause_at((self.work / "checkpoint.mdb").exists)
        self.assertEqual(len(job.workers()), 2)
        job.kill_at(lambda: True)
        self.assert_resumed(self.run_job(*command, "--memory", "64M", "--workers", "3"))
        self.assert_same(self.output, run_tool("uniq", sorted_copy(medium_records())))
        self.assert_only_output_left()

    def test_lines_longer_than_the_decoders_lead(self):
        text = b"a\n" * 3 * MIB + b"x" * 14 * MIB + b"\nb\n" + b"y" * 14 * MIB
        path = self.write("long.zst", pack(".zst", text))
        outcome = self.spillway("wordcount", path, "--memory", "512M", "--workers", "2")
        self.assert_same(outcome.stdout, count_table(count_words(text)))

    def test_windows_count_as_far_as_they_are_filled(self):
        small = self.write("small.zst", pack(".zst", TEXT, "--long=31"))
        self.assert_same(self.spillway("sort", small, *TIGHT).stdout, sort_lines(TEXT))

        text = b"word " * 8 * MIB
        large = self.write("large.zst", pack(".zst", text, "-1", "--long=25"))
        outcome = self.spillway("wordcount", large, *TIGHT, status=FAILED)
        self.assert_error(outcome, large, "--memory")
        advised = outcome.stderr.split("--memory ")[1].split("M")[0]
        job = self.start("wordcount", large, large, "-o", self.output, "--memory", advised + "M")
        assert_within(self, job, int(advised))
        self.assert_same(self.output, b"word\t%d\n" % (16 * MIB))

    def test_lz4_with_the_largest_linked_blocks(self):
        path = self.write("in.lz4", pack(".lz4", medium_records().read_bytes(), "-qB7", "-BD"))
        job = self.start("sort", path, "-o", self.output, *TIGHT)
        assert_within(self, job, 32)
        self.assert_same(self.output, sorted_copy(medium_records()))

    def test_later_frame_with_a_longer_window(self):
        text = b"word " * 8 * MIB
        frames = pack(".zst", text) + pack(".zst", text, "-1", "--long=25")
        outcome = self.spillway("wordcount", self.write("in.zst", frames), "--memory", "64M")
        self.assert_same(outcome.stdout, b"word\t%d\n" % (16 * MIB))

    def test_no_room_for_the_decoded_text(self):
        command = ("sort", medium_archive(".zst"), "-o", self.output, *TIGHT)
        outcome = self.spillway(*command, prepare=limit_file_size(MIB // 2), status=None)
        self.assert_error(outcome, self.work)
        self.spillway(*command)
        self.assert_same(self.output, sorted_copy(medium_records()))

    def test_errors_name_the_users_file(self):
        path = self.write("long.gz", pack(".gz", b"short\n" + b"x" * 5 * MIB))
        outcome = self.spillway("wordcount", path, *TIGHT, status=FAILED)
        self.assert_error(outcome, f"{path}, offset 6")
        path = self.write("edges.zst", pack(".zst", b"a b\n" * 5 * MIB + b"alone\n"))
        outcome = self.spillway("reverse-links", path, *TIGHT, status=FAILED)
        self.assertIn(f"{path}, line {5 * MIB + 1}:", outcome.stderr)

    def test_documents_keep_their_archives_names(self):
        paths = [self.write("a.gz", pack(".gz", b"x y x")), self.write("b.xz", pack(".xz", b"y"))]
        first, second = map(os.fsencode, paths)
        expected = b"x\t%s\t2\ny\t%s\t1\ny\t%s\t1\n" % (first, first, second)
        self.assert_same(self.spillway("index", *paths).stdout, expected)

    def test_table_with_line_breaks_in_quotes(self):
        rows = [b'%d,"top\n2,fake\nend"' % (number % 1000 + 3) for number in range(700_000)]
        path = self.write("in.csv.gz", pack(".gz", joined([b"id,text", *rows])))
        outcome = self.spillway("groupby", "--by", "id", "--agg", "count", path, *TIGHT)
        counts = sorted(b"%d,700" % key for key in range(3, 1003))
        self.assert_same(outcome.stdout, joined([b"id,count", *counts]))

    def test_positions_are_those_of_the_plain_text(self):
        text = random_text(12 * MIB, seed=13)
        archive = self.write("in.zst", pack(".zst", text))
        outcome = self.spillway("shuffle", archive, *TIGHT)
        self.assert_same(outcome.stdout, self.filter(text, "shuffle"))


class MisleadingNames(CommandTest):
    def test_archive_under_a_plain_name(self):
        table = b"k,v\na,1\na,2\n"
        for extension, name in TOOLS.items():
            with self.subTest(name):
                path = self.write("t.csv", pack(extension, table))
                for command in (
                    ["wordcount"],
                    ["wordcount", "--encoding", "latin1"],
                    ["groupby", "--by", "k", "--agg", "sum:v"],
                ):
                    outcome = self.spillway(*command, path, status=FAILED)
                    self.assert_error(outcome, path, f"--compression {name}")
                outcome = self.spillway(*command, path, "--compression", name)
                self.assertEqual(outcome.stdout, b"k,sum_v\na,3\n")

    def test_standard_input(self):
        path = self.write("in", pack(".gz", TEXT))
        outcome = self.spillway("wordcount", stdin=self.pipe_from(path), status=FAILED)
        self.assert_error(outcome, "standard input", "--compression gzip")
        with path.open("rb") as redirected:
            for stream in (redirected, self.pipe_from(path)):
                outcome = self.spillway("sort", "--compression", "gzip", stdin=stream)
                self.assert_same(outcome.stdout, sort_lines(TEXT))

    def test_sort_keeps_every_byte(self):
        data = pack(".gz", TEXT) + b"\n"
        expected = joined(sorted(data[:-1].split(b"\n")))
        self.assert_same(self.filter(data, "sort"), expected)
        outcome = self.spillway("sort", self.write("in.gz", data), "--compression", "none")
        self.assert_same(outcome.stdout, expected)

    def test_text_that_starts_almost_like_an_archive(self):
        for text in (b"x^2 y\n", b"BZh9 y\n", b"PAR1 y\n", b"x\x01\xc3\xa9\x01z y\n"):
            self.assert_same(self.filter(text, "wordcount"), count_table(count_words(text)))

    def test_other_compression_is_other_input(self):
        path = self.write("in", pack(".gz", medium_records().read_bytes(), "-1"))
        command = ("sort", path, "-o", self.output, *TIGHT)
        self.start(*command).kill_at((self.work / "checkpoint.mdb").exists)
        self.spillway(*command, "--compression", "gzip")
        self.assert_same(self.output, sorted_copy(medium_records()))

    def test_other_formats_are_refused_by_name(self):
        for name in ("a.snappy", "a.ORC", "a.avro", "a.xlsx", "a.parquet"):
            path = self.write(name, b"b\na\n")
            as_table = [] if name == "a.parquet" else [["groupby", "--by", "b"]]
            for command in (["wordcount"], ["sort"], *as_table):
                outcome = self.spillway(*command, path, status=None)
                self.assertNotEqual(outcome.status, 0)
                self.assert_error(outcome, path, "cannot be read")
            self.assertEqual(self.spillway("sort", path, "--compression", "none").stdout, b"a\nb\n")
            for output in (["-o", name], ["-o", "out", "--parts", "2", "--suffix", name]):
                outcome = self.spillway("wordcount", os.devnull, *output, status=FAILED)
                self.assert_error(outcome, "cannot be written")
        self.assert_nothing_left()

    def test_hadoops_lz4_blocks_are_named(self):
        path = self.write("part.lz4", b"\0\0\0\2\0\0\0\3\x20a\n")
        self.assert_error(self.spillway("wordcount", path, status=FAILED), path, "Hadoop")

    def test_unknown_compression(self):
        outcome = self.spillway("wordcount", "--compression", "rar", status=WRONG_USAGE)
        self.assert_error(outcome, "rar", "gzip")


class CompressedOutput(CommandTest):
    def test_same_bytes_whatever_the_settings_and_kills(self):
        output = self.folder / "out.zst"
        command = ("sort", medium_records(), "-o", output)
        self.spillway(*command, "--memory", "256M", "--workers", "3")
        first = output.rename(self.scratch / output.name)
        self.assert_same(unpack(first), sorted_copy(medium_records()))

        self.start(*command, *TIGHT).kill_at(has_staged(self.folder, first.stat().st_size // 2))
        assert_within(self, self.start(*command, *TIGHT), 32)
        self.assert_same(output, first)
        self.assert_holds(self.folder, output.name)

    def test_gzip_whatever_the_settings(self):
        text = random_text(3 * MIB, seed=12)
        path = self.write("in", text)
        outputs = [self.folder / "one.gz", self.folder / "three.gz"]
        self.spillway("sort", path, "-o", outputs[0], "--workers", "0", "--memory", "32M")
        self.spillway("sort", path, "-o", outputs[1], "--workers", "3", "--memory", "1G")
        self.assert_same(*outputs)
        self.assert_same(unpack(outputs[0]), sort_lines(text))

    def test_parts_are_archives_even_if_empty(self):
        for suffix, text in ((".txt.gz", TEXT), (".zst", TEXT), (".gz", b"a\n"), (".zst", b"")):
            with self.subTest(suffix=suffix, size=len(text)):
                folder = self.folder / f"{len(text)}{suffix}"
                path = self.write("in", text)
                self.spillway("sort", path, "-o", folder, "--parts", "3", "--suffix", suffix)
                parts = [folder / f"part-0000{number}{suffix}" for number in range(3)]
                self.assert_same(b"".join(map(unpack, parts)), sort_lines(text))
                self.assert_same(self.spillway("sort", folder).stdout, sort_lines(text))

    def test_formats_that_are_only_read_are_refused(self):
        for name in ("out.bz2", "out.xz", "out.lz4", "out.deflate"):
            outcome = self.spillway("wordcount", os.devnull, "-o", name, status=FAILED)
            self.assert_error(outcome, name, ".zst")
        self.assert_nothing_left()


class Encodings(CommandTest):
    def test_characters_that_straddle_blocks(self):
        text = "a\N{GRINNING FACE} été 日本\n" * 40_000
        expected = count_table(count_words(text.encode()), times=3)
        little = b"\xff\xfe" + text.encode("utf-16-le")
        big = b"\xfe\xff" + text.encode("utf-16-be")
        paths = [self.write("big", big), self.write("little.gz", pack(".gz", little))]
        pipe = self.pipe_from(self.write("piped", big))
        outcome = self.spillway("wordcount", *paths, "-", "--encoding", "UTF-16", stdin=pipe)
        self.assert_same(outcome.stdout, expected)

    def test_text_that_grows(self):
        line = "€" * 99 + "\n"
        text = (line * 20_000).encode("cp1252")
        self.assert_same(self.filter(text, "sort", "--encoding", "cp1252"), line.encode() * 20_000)

    def test_bad_text_is_refused_with_its_line(self):
        for encoding, text in (("ascii", b"a\nb\n\xe9\n"), ("UTF-16LE", b"\n\0\n\0a")):
            path = self.write("in", text)
            outcome = self.spillway("wordcount", path, "--encoding", encoding, status=FAILED)
            self.assert_error(outcome, f"{path}, line 3", encoding)

    def test_utf16_is_refused_with_a_hint(self):
        text = "one two\n".encode("utf-16")
        for path in (self.write("in", text), self.write("in.gz", pack(".gz", text))):
            outcome = self.spillway("wordcount", path, status=FAILED)
            self.assert_error(outcome, path, "--encoding UTF-16")
        self.assert_same(self.filter(text, "sort"), joined(sorted(text.split(b"\n"))))

    def test_unknown_name(self):
        outcome = self.spillway("wordcount", "--encoding", "klingon", status=WRONG_USAGE)
        self.assert_error(outcome, "klingon", "iconv")


if __name__ == "__main__":
    unittest.main()
