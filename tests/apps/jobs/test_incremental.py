"""--incremental maps only what has changed, and writes the bytes of a fresh run."""

import json
import os
import random
import shutil
import signal
import time

from history import History, ReadWatch
from support import (
    MIB,
    TIGHT,
    CommandTest,
    files_under,
    joined,
    limit_open_files,
    random_text,
    run_tool,
)


def rows(generator, form):
    count = generator.randrange(20, 60)
    return [form % (generator.randrange(12), generator.randrange(30)) for _ in range(count)]


def words(generator):
    return joined(rows(generator, b"w%d v%d"))


def sorted_words(generator):
    return joined(sorted(rows(generator, b"w%d v%d")))


def numbers(generator):
    return joined(rows(generator, b"%d %d"))


def table(generator):
    return joined([b"key,value", *rows(generator, b"k%d,%d")])


def objects(generator):
    return joined(rows(generator, b'{"key": "k%d", "value": %d}'))


def log(generator):
    line = b'h - - [01/Jan/2024:00:00:00 +0000] "GET /%d HTTP/1.1" 200 %d'
    return joined(rows(generator, line))


STREAM = ("stream", "-mapper", "cut -c2-", "-input")
JOBS = {
    "wordcount": (words, ".txt", "wordcount"),
    "sort": (words, ".txt", "sort", "-s", "-k1,1"),
    "sort into parts": (words, ".txt", "sort", "--parts", "3"),
    "merge": (sorted_words, ".txt", "sort", "-m"),
    "dedup": (words, ".txt", "dedup"),
    "shuffle": (words, ".txt", "shuffle", "--seed", "1"),
    "dedup rows": (table, ".csv", "dedup", "--by", "key", "--keep", "last"),
    "shuffle rows": (table, ".csv", "shuffle", "--seed", "1", "--header"),
    "sort rows": (table, ".csv", "sort", "--by", "key"),
    "groupby": (table, ".csv", "groupby", "--by", "key", "--agg", "count,sum:value,max:value"),
    "groupby JSON": (objects, ".jsonl", "groupby", "--by", "key", "--agg", "sum:value"),
    "sort JSON": (objects, ".jsonl", "sort", "--by", "key"),
    "index": (words, ".txt", "index"),
    "tfidf": (table, ".csv", "tfidf", "--text", "key"),
    "similar": (words, ".txt", "similar"),
    "kmeans": (words, ".txt", "kmeans", "-k", "2"),
    "pagerank": (numbers, ".txt", "pagerank", "--iterations", "3"),
    "pagerank on names": (words, ".txt", "pagerank", "--iterations", "3"),
    "reverse-links": (words, ".txt", "reverse-links"),
    "logstats": (log, ".log", "logstats"),
    "stream": (words, ".txt", "stream", "-mapper", "cut -c2-", "-reducer", "uniq -c", "-input"),
    "stream without reducers": (words, ".txt", "stream", "-numReduceTasks", "0", *STREAM[1:]),
}
# These look at the first rows to choose how to compare a column.
SAMPLING = ("groupby", "sort rows", "sort JSON")


def contents(path):
    if not path.is_dir():
        return path.read_bytes()
    return {part.name: part.read_bytes() for part in path.iterdir()}


def size_of(folder):
    return sum(path.stat().st_size for path in files_under(folder, ""))


class IncrementalTest(CommandTest):
    def history(self, make=words, extension=".txt", name="days", **options):
        generator = random.Random(f"{self.id()} {name}")
        return History(self.scratch / name, generator, make, extension, **options)

    def again(self, *arguments, **options):
        """Runs it, compares it with a fresh run, and returns its outcome and what it read."""
        watch = ReadWatch(*self.scratch.glob("*days"))
        outcome = self.run_job(*arguments, "--incremental", "-o", self.output, **options)
        read = watch.finish()
        fresh = self.scratch / "fresh"
        self.spillway(*arguments, "-o", fresh)
        self.assertEqual(contents(self.output), contents(fresh))
        self.assertTrue(contents(fresh))
        run_tool("rm", "-r", fresh)
        return outcome, read


class EveryCommand(IncrementalTest):
    def check(self, name):
        make, extension, *command = JOBS[name]
        days = self.history(make, extension)
        self.again(*command, days.folder)
        for changed in days.changes():
            _, read = self.again(*command, days.folder)
            # A table's columns come from the head of its first file.
            head = {days.files()[0].name} if make in (table, objects) else set()
            self.assertLessEqual(changed, read)
            if name not in SAMPLING:
                self.assertLessEqual(read, changed | head)
        before = self.output.stat()
        outcome, _ = self.again(*command, days.folder)
        self.assertEqual(outcome.stats["tasks_run"], 0)
        self.assertEqual(self.output.stat(), before)


for job in JOBS:
    method = "test_" + job.replace(" ", "_").replace("-", "_").lower()
    setattr(EveryCommand, method, lambda self, job=job: self.check(job))


class Histories(IncrementalTest):
    def test_paths_that_the_shell_expanded(self):
        days = self.history(files=2)
        self.again("wordcount", *days.files())
        for changed in days.changes():
            self.assertEqual(self.again("wordcount", *days.files())[1], changed)

    def test_standard_output(self):
        days = self.history()
        self.spillway("wordcount", "--incremental", *days.files())
        added = days.add()
        watch = ReadWatch(days.folder)
        printed = self.spillway("wordcount", "--incremental", *days.files()).stdout
        self.assertEqual(watch.finish(), added)
        self.assertEqual(printed, self.spillway("wordcount", days.folder).stdout)

    def test_either_side_of_a_join_changes(self):
        left = self.history(table, ".csv", "left-days")
        right = self.history(table, ".csv", "right-days")
        command = ("join", "--on", "key", left.folder, right.folder)
        self.again(*command)
        for side in (right, left):
            for changed in side.changes():
                heads = {left.files()[0].name, right.files()[0].name}
                self.assertLessEqual(self.again(*command)[1], changed | heads)

    def test_the_notice_names_the_file(self):
        days = self.history()
        self.again("sort", days.folder)
        for change, fate in ((days.add, "is new"), (days.edit_unseen, "was edited")):
            (name,) = change()
            self.assert_notice(self.again("sort", days.folder)[0], f"{name} {fate}")
        gone = days.files()[1]
        gone.unlink()
        self.assert_notice(self.again("sort", days.folder)[0], f"{gone.name} is gone")

    def test_other_options_map_everything(self):
        days = self.history()
        self.again("sort", days.folder)
        outcome, read = self.again("sort", "-k2", days.folder)
        self.assertEqual(read, {path.name for path in days.files()})
        self.assert_notice(outcome, "options")

    def test_a_mapper_that_uses_its_number_is_run_again_when_that_shifts(self):
        days = self.history()
        mapper = "sh -c 'sed s/^/$mapreduce_task_partition/'"
        command = ("stream", "-mapper", mapper, "-reducer", "cat", "-input", days.folder)
        self.again(*command)
        days.files()[1].unlink()
        outcome, read = self.again(*command)
        self.assertEqual(read, {path.name for path in days.files()[1:]})
        self.assert_notice(outcome, "unchanged files again")

    def test_a_lost_or_altered_output_is_written_again(self):
        days = self.history()
        self.again("sort", days.folder)
        self.output.write_bytes(self.output.read_bytes().replace(b"1", b"2"))
        self.assertEqual(self.again("sort", days.folder)[1], set())
        self.output.unlink()
        self.assertEqual(self.again("sort", days.folder)[1], set())

    def test_a_damaged_run_is_mapped_again(self):
        days = self.history()
        self.again("sort", days.folder)
        run = files_under(self.work, ".run")[0]
        run.write_bytes(b"x" + run.read_bytes()[1:])
        days.add()
        self.assertEqual(len(self.again("sort", days.folder)[1]), 2)

    def test_merge_passes_leave_the_work_of_each_file(self):
        days = self.history(files=40)
        few_files = {"prepare": limit_open_files(30)}
        for changed in [None, days.add, days.delete]:
            wanted = changed() if changed else {path.name for path in days.files()}
            outcome, read = self.again("sort", "-s", "-k1,1", days.folder, **few_files)
            self.assertGreater(outcome.stats["merge_passes"], 0)
            self.assertEqual(read, wanted)
            self.assertLessEqual(len(files_under(self.work, ".run")), len(days.files()))

    def test_kills(self):
        generator = random.Random(5)
        days = self.history(lambda _: random_text(3 * MIB // 2, generator.random()))
        command = ("dedup", days.folder, *TIGHT)
        for _ in days.changes():
            for _ in range(3):
                job = self.start(*command, "--incremental", "-o", self.output)
                time.sleep(generator.uniform(0, 0.1))
                job.process.send_signal(signal.SIGKILL)
                job.wait(None)
            if generator.random() < 0.7:
                self.again(*command)
        self.again(*command)


class WhatIsKept(IncrementalTest):
    def test_it_does_not_grow_with_the_runs(self):
        days = self.history()
        sizes = []
        for _ in range(25):
            days.add()
            days.delete()
            self.spillway("pagerank", days.folder, "--incremental", "-o", self.output)
            sizes.append(size_of(self.work))
        self.assertLess(max(sizes[15:]), 1.3 * max(sizes[2:8]))

    def test_status_shows_it_and_clean_removes_it(self):
        self.again("wordcount", self.history().folder)
        self.assertIn(b"kept for the next --incremental run", self.spillway("status").stdout)
        self.assertTrue(json.loads(self.spillway("status", "--json").stdout)["kept"])
        self.spillway("clean", self.output)
        self.assert_only_output_left()

    def test_a_run_without_the_option_removes_it(self):
        days = self.history()
        self.again("wordcount", days.folder)
        self.spillway("wordcount", days.folder, "-o", self.output)
        self.assert_only_output_left()

    def test_a_pipe_leaves_nothing(self):
        lines = self.pipe_from(self.write("lines", b"b\na\n"))
        self.spillway("sort", "--incremental", "-o", self.output, stdin=lines)
        self.assert_same(self.output, b"a\nb\n")
        self.assert_only_output_left()

    def test_it_survives_a_copy(self):
        days = self.history()
        shutil.copytree(days.folder, self.folder / "days")
        command = ("wordcount", "days", "--incremental", "-o", "output")
        self.spillway(*command)
        run_tool("cp", "-r", self.folder, self.root / "copy")
        self.assertEqual(self.run_job(*command, cwd=self.root / "copy").stats["tasks_run"], 0)
        self.assertCountEqual(os.listdir(self.root / "copy"), os.listdir(self.folder))
