"""Archives are decoded as they are read: no copy on disk, and little to redo after a kill."""

import bz2
import collections
import contextlib
import functools
import gzip
import json
import os
import random
import shutil
from pathlib import Path

from support import (
    FAILED,
    MIB,
    TIGHT,
    CommandTest,
    count_table,
    count_words,
    files_under,
    joined,
    limit_file_size,
    random_text,
    run_tool,
    wait_for,
)

# Few distinct words, so that the runs are tiny and nearly all reading is of the input.
BLOCK = random_text(MIB // 8, seed=21) * 8
PACK = {
    ".gz": functools.partial(gzip.compress, compresslevel=1),
    ".bz2": functools.partial(bz2.compress, compresslevel=1),
    ".zst": lambda data: run_tool("zstd", "-c", data=data),
    ".xz": lambda data: run_tool("xz", "-0c", data=data),
}
NO_COPY = limit_file_size(2 * MIB)


@functools.cache
def packed_blocks(extension, count):
    """One member, so that only a point inside it can help a resumed job."""
    return PACK[extension](BLOCK * count)


def counts_of_blocks(count):
    return count_table(count_words(BLOCK), times=count)


def bytes_read(job, with_workers=False):
    """Workers count only once they have been reaped."""
    folder = f"/proc/{job.pid}" if with_workers else f"/proc/{job.pid}/task/{job.pid}"
    return int(Path(folder, "io").read_text().split()[1])


def has_exited(job):
    """Leaves the process unreaped, and so its figures readable."""
    return os.waitid(os.P_PID, job.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def read_in_all(job, with_workers=False):
    wait_for(lambda: has_exited(job), "the job to end")
    size = bytes_read(job, with_workers)
    job.wait()
    return size


def bytes_written(folder):
    """Whoever decodes a large archive writes its text to scratch files."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return int(Path(folder, "io").read_text().split()[3])
    return 0


def written_by_workers(job):
    return sum(bytes_written(f"/proc/{worker}") for worker in job.workers())


def written_in_all(job, with_workers=False):
    wait_for(lambda: has_exited(job), "the job to end")
    size = bytes_written(f"/proc/{job.pid}" if with_workers else f"/proc/{job.pid}/task/{job.pid}")
    job.wait()
    return size


def scratch_size(folder):
    size = 0
    for path in files_under(folder, ".scratch"):
        with contextlib.suppress(FileNotFoundError):
            size += path.stat().st_size
    return size


def rows(seed, count):
    """Rows of CSV, of which some have line breaks in quotes that look like rows."""
    choose = random.Random(seed).choice
    texts = (b"plain", b'"top\n7,fake\nend"', b"x" * 90)
    return [b"%d,%s" % (number % 50 + 10, choose(texts)) for number in range(count)]


class ManyArchives(CommandTest):
    def test_none_is_copied(self):
        for extension in PACK:
            with self.subTest(extension):
                data = packed_blocks(extension, 4)
                paths = [self.write(f"{number}{extension}", data) for number in range(3)]
                command = ("wordcount", *paths, "-o", self.output, *TIGHT)
                self.spillway(*command, prepare=NO_COPY)
                self.assert_same(self.output, counts_of_blocks(12))

    def test_each_is_decoded_once_though_tasks_stop_inside_it(self):
        data = packed_blocks(".gz", 30)
        paths = [self.write(f"{number}.gz", data) for number in range(2)]
        job = self.start_job("wordcount", *paths, "-o", self.output, *TIGHT)
        self.assertLess(read_in_all(job, with_workers=True), 1.5 * 2 * len(data))
        self.assertGreater(job.wait().stats["runs_written"], len(paths))
        self.assert_same(self.output, counts_of_blocks(60))

    def test_tables_whose_tasks_stop_inside_files(self):
        files = [rows(seed, 90_000) for seed in range(3)]
        for number, lines in enumerate(files):
            text = joined([b"id,text", *lines])
            self.write(f"plain/{number}.csv", text)
            self.write(f"packed/{number}.csv.gz", PACK[".gz"](text))
            self.write(f"wide/{number}.csv", text.decode().encode("utf-16"))
        counts = collections.Counter(line[:2] for lines in files for line in lines)
        expected = joined([b"id,count", *(b"%s,%d" % pair for pair in sorted(counts.items()))])
        groupby = ("groupby", "--by", "id", "--agg", "count", *TIGHT)
        for source in (["packed"], ["wide", "--encoding", "UTF-16"]):
            outcome = self.run_job(*groupby, *source, cwd=self.scratch, prepare=NO_COPY)
            self.assert_same(outcome.stdout, expected)
            self.assertGreater(outcome.stats["tasks_run"], 2 * len(files))
        first = [
            self.spillway("dedup", "--by", "id,text", self.scratch / folder, *TIGHT).stdout
            for folder in ("plain", "packed")
        ]
        self.assert_same(*first)

    def test_json_lines(self):
        text = joined(json.dumps({"k": n % 3, "pad": "x" * 60}).encode() for n in range(60_000))
        paths = [self.write(f"{number}.jsonl.gz", PACK[".gz"](text)) for number in range(3)]
        command = ("groupby", "--by", "k", "--agg", "count", *paths, *TIGHT)
        lines = self.spillway(*command, prepare=NO_COPY).stdout.splitlines()
        self.assertEqual(
            list(map(json.loads, lines)), [{"k": k, "count": 60_000} for k in range(3)]
        )

    def test_a_resumed_job_reads_only_what_is_left(self):
        data = packed_blocks(".gz", 4)
        paths = [self.write(f"{number:02}.gz", data) for number in range(24)]
        command = ("wordcount", *paths, "-o", self.output)
        job = self.start(*command, "--workers", "0")
        job.kill_at(lambda: bytes_read(job) > 0.8 * 24 * len(data))
        size = read_in_all(self.start(*command, *TIGHT), with_workers=True)
        self.assertLess(size, 0.6 * 24 * len(data))
        self.assert_same(self.output, counts_of_blocks(96))

    def test_errors_name_the_line(self):
        good = self.write("good.gz", PACK[".gz"](b"a b\n" * MIB))
        bad = self.write("bad.gz", PACK[".gz"](b"a b\n" * MIB + b"alone\n"))
        outcome = self.spillway("reverse-links", good, bad, *TIGHT, status=FAILED)
        self.assertIn(f"{bad}, line {MIB + 1}:", outcome.stderr)


class OneLargeArchive(CommandTest):
    def test_scratch_stays_under_a_tenth(self):
        path = self.write("in.gz", packed_blocks(".gz", 1) * 200)
        job = self.start("wordcount", path, "-o", self.output, *TIGHT)
        sizes = []
        wait_for(lambda: sizes.append(scratch_size(self.work)) or not job.running(), "its end")
        job.wait()
        self.assertTrue(MIB < max(sizes) < 20 * MIB, max(sizes))
        self.assert_same(self.output, counts_of_blocks(200))
        self.assert_only_output_left()

    def test_killed_late_it_reads_less_than_half_again(self):
        path = self.write("in.gz", packed_blocks(".gz", 160))
        command = ("wordcount", path, "-o", self.output, *TIGHT)
        job = self.start(*command)
        job.kill_at(lambda: bytes_read(job) > 0.7 * path.stat().st_size)
        self.assertLess(read_in_all(self.start(*command)), 0.5 * path.stat().st_size)
        self.assert_same(self.output, counts_of_blocks(160))

    def test_it_finishes_though_no_start_may_read_all_of_it(self):
        text = joined([b"id,text", *rows(0, 25_000) * 80])
        groupby = ("groupby", "--by", "id", "--agg", "count")
        table = joined([b"id,count", *(b"%d,40000" % key for key in range(10, 60))])
        for name, data, command, expected in (
            ("in.bz2", packed_blocks(".bz2", 30), ["wordcount"], counts_of_blocks(30)),
            ("in.zst", packed_blocks(".zst", 1) * 99, ["wordcount"], counts_of_blocks(99)),
            ("in.csv.gz", gzip.compress(text, compresslevel=0), groupby, table),
        ):
            with self.subTest(name):
                # With one worker, the coordinator does all the decoding, and so the reading.
                options = ("-o", self.output, *TIGHT, "--workers", "1")
                arguments = (*command, self.write(name, data), *options)
                self.finish_in_short_starts(arguments, 0.7 * len(data))
                self.assert_same(self.output, expected)

    def finish_in_short_starts(self, arguments, allowance):
        for _ in range(9):
            job = self.start(*arguments)
            wait_for(lambda job=job: has_exited(job) or bytes_read(job) > allowance, "progress")
            job.process.kill()
            if job.wait(None).status == 0:
                return
        self.fail("it makes no progress")

    def test_several_are_fed_in_turn(self):
        large, small = packed_blocks(".gz", 4) * 5, packed_blocks(".gz", 1)
        paths = [self.write(f"{n}.gz", data) for n, data in enumerate((small, large, small, large))]
        options = ("--memory", "128M", "--workers", "6")
        outcome = self.spillway("wordcount", *paths, *options, prepare=limit_file_size(8 * MIB))
        self.assert_same(outcome.stdout, counts_of_blocks(42))

    def test_a_line_longer_than_the_ring(self):
        text = b"a\n" * 3 * MIB + b"x" * 20 * MIB + b"\nb\n"
        path = self.write("in.zst", PACK[".zst"](text))
        outcome = self.spillway("wordcount", path, "--memory", "512M", "--workers", "2")
        self.assert_same(outcome.stdout, count_table(count_words(text)))

    def test_an_endless_line_is_refused_long_before_its_end(self):
        # The damage at its end would be reported instead, if decoding got that far.
        data = PACK[".gz"](b"a\nb\n") + PACK[".gz"](b"x" * 16 * MIB) * 16 + b"damage"
        paths = [self.write("in.gz", data), self.write("other.gz", data)]
        for command in (["sort"], ["groupby", "--by", "a", "--agg", "count"]):
            for inputs in (paths[:1], paths):
                outcome = self.spillway(*command, *inputs, *TIGHT, status=None)
                self.assert_error(outcome, ".gz, offset 4", "a record of at least", "--memory")


def in_members(pack, data, size):
    return b"".join(pack(data[at : at + size]) for at in range(0, len(data), size))


def as_pzstd_frame(data):
    frame = PACK[".zst"](data)
    return b"\x50\x2a\x4d\x18\4\0\0\0" + len(frame).to_bytes(4, "little") + frame


class DivisibleArchives(CommandTest):
    """One file with independent members or blocks, which the workers decode."""

    TEXT = b"".join(BLOCK[: MIB - n] + b"\nline%d\n" % n for n in range(20))

    def test_the_coordinator_decodes_little_of_them(self):
        counts = count_table(count_words(self.TEXT))
        for name, data in (
            ("members.gz", in_members(PACK[".gz"], self.TEXT, 65280)),
            ("frames.zst", in_members(as_pzstd_frame, self.TEXT, 2 * MIB)),
            ("blocks.bz2", PACK[".bz2"](self.TEXT)),
            ("members.bz2", in_members(PACK[".bz2"], self.TEXT, 100_000)),
            ("blocks.xz", run_tool("xz", "-0cT1", "--block-size=1MiB", data=self.TEXT)),
        ):
            with self.subTest(name):
                job = self.start("wordcount", self.write(name, data), "-o", self.output, *TIGHT)
                self.assertLess(written_in_all(job), len(self.TEXT) / 3)
                self.assert_same(self.output, counts)
                self.assert_only_output_left()

    def test_killed_late_it_decodes_less_than_half_again(self):
        path = self.write("in.gz", packed_blocks(".gz", 1) * 200)
        command = ("wordcount", path, "-o", self.output, *TIGHT)
        job = self.start(*command)
        job.kill_at(lambda: written_by_workers(job) > 0.7 * 200 * MIB)
        self.assertLess(written_in_all(self.start(*command), with_workers=True), 100 * MIB)
        self.assert_same(self.output, counts_of_blocks(200))

    def test_members_that_mislead(self):
        """Stored members hold whole archives, and zeros and long members lie between them."""
        decoy = PACK[".gz"](b"decoy\n" * 999)
        texts = [decoy * 4000 if n % 4 == 1 else BLOCK * (9 if n == 9 else 1) for n in range(24)]
        texts = [b"first\n", *texts, b"\n"]
        data = b"".join(gzip.compress(text, 0) + bytes(n % 3) for n, text in enumerate(texts))
        expected = self.spillway("sort", self.write("plain", b"".join(texts))).stdout
        outcome = self.spillway(
            "sort", self.write("in.gz", data), "--memory", "96M", "--workers", "3"
        )
        self.assert_same(outcome.stdout, expected)

    def test_a_long_line_does_not_wait_for_a_busy_worker(self):
        text = (BLOCK * 3 + b"x" * 3 * MIB + b"\n") * 8
        path = self.write("in.gz", in_members(PACK[".gz"], text, 65280))
        outcome = self.spillway("wordcount", path, "--memory", "128M", "--workers", "2")
        self.assert_same(outcome.stdout, count_table(count_words(text)))

    def test_damage_is_told_as_by_one_decoder(self):
        for name, data in (
            ("in.gz", in_members(PACK[".gz"], self.TEXT, MIB)),
            ("in.bz2", PACK[".bz2"](self.TEXT[: 6 * MIB])),
        ):
            for at in (len(data) * 2 // 3, len(data) - 3):
                path = self.write(name, data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :])
                command = ("wordcount", path, "--restart", "--workers")
                messages = [self.spillway(*command, n, status=FAILED).stderr for n in "03"]
                self.assertEqual(*messages)
                self.assertIn("damaged", messages[0])

    def test_what_the_workers_read_is_recognised_after_a_copy(self):
        members = [gzip.compress(BLOCK + b"\nline%02d\n" % n, 0) for n in range(90)]
        edited = [*members[:20], gzip.compress(BLOCK + b"\nLINE20\n", 0), *members[21:]]
        for content in (members, edited):
            path = self.write("in.gz", b"".join(members))
            command = ("wordcount", path, "-o", self.output, "--incremental", *TIGHT)
            self.spillway(*command, "--restart")
            shutil.move(self.write("copy.gz", b"".join(content)), path)
            self.output.unlink()
            self.spillway(*command)
            text = gzip.decompress(path.read_bytes())
            self.assert_same(self.output, count_table(count_words(text)))
