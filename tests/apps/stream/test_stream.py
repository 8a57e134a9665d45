"""Hadoop Streaming jobs, with real scripts, against models of what Hadoop writes."""

import collections
import gzip
import os
import random
import signal
import statistics
from decimal import Decimal

from support import (
    BOM,
    FAILED,
    MIB,
    SANITIZED,
    TIGHT,
    WRONG_USAGE,
    CommandTest,
    count_table,
    count_words,
    joined,
    random_text,
    run_tool,
)

LIBRARY = "org.apache.hadoop.mapred.lib."
BY_FIELDS = ("-partitioner", LIBRARY + "KeyFieldBasedPartitioner")
COMPARATOR = ("-D", f"mapred.output.key.comparator.class={LIBRARY}KeyFieldBasedComparator")

SPLIT_WORDS = """awk '{ for (i = 1; i <= NF; i++) print $i "\\t1" }'"""
SUM_COUNTS = (
    """awk -F '\\t' '$1 "" != key { if (NR > 1) print key "\\t" sum; key = $1 ""; sum = 0 }"""
    """ { sum += $2 } END { print key "\\t" sum }'"""
)
PYTHON_MAPPER = b"""#!/usr/bin/env python3
import sys
from stop import WORDS
for line in sys.stdin:
    for word in line.split():
        if word not in WORDS:
            print(word, 1, sep="\\t")
"""


def java_hash(units, start):
    for unit in units:
        start = (31 * start + unit) % 2**32
    return start % 2**31


def byte_hash(key, start=1):
    return java_hash(memoryview(key).cast("b"), start)


def partitioned(lines, count, hash_of):
    parts = [[] for _ in range(count)]
    for line in lines:
        parts[hash_of(line) % count].append(line)
    return list(map(joined, parts))


def counted_parts(text, count):
    rows = count_table(count_words(text)).splitlines()
    return partitioned(rows, count, lambda row: byte_hash(row.split(b"\t")[0]))


def define(**properties):
    return [f"-D{name.replace('_', '.')}={value}" for name, value in properties.items()]


class StreamTest(CommandTest):
    def command(self, source, *arguments):
        path = self.write("input", source) if isinstance(source, bytes) else source
        return ("stream", "-input", path, "-output", self.output, *arguments)

    def parts(self):
        return [path.read_bytes() for path in sorted(self.output.glob("part-*"))]

    def stream(self, source, *arguments):
        self.outcome = self.run_job(*self.command(source, *arguments))
        return self.parts()

    def refusal(self, source, *arguments, status=FAILED):
        outcome = self.spillway(*self.command(source, "--quiet", *arguments), status=status)
        self.assertFalse(self.output.exists())
        return outcome

    def script(self, name, body):
        """It is not executable, which Hadoop does not ask for."""
        return self.write(name, b"#!/bin/sh\n" + body.encode())

    def assert_parts(self, actual, expected):
        self.assertEqual(len(actual), len(expected))
        for part, wanted in zip(actual, expected, strict=True):
            self.assert_same(part, wanted)


class Protocol(StreamTest):
    def test_python_job_with_shipped_files(self):
        mapper = self.write("code/mapper.py", PYTHON_MAPPER)
        stop = self.write("elsewhere/words.py", b"WORDS = {'a'}\n")
        text = random_text(20000, seed=1)
        parts = self.stream(
            text,
            *("-files", f"{stop}#stop.py", "-file", mapper, "-mapper", mapper),
            *("-reducer", SUM_COUNTS, "-numReduceTasks", 3),
        )
        kept = b" ".join(word for word in text.split() if word != b"a")
        self.assert_parts(parts, counted_parts(kept, 3))
        self.assert_holds(self.output, "_SUCCESS", "part-00000", "part-00001", "part-00002")
        self.assert_only_output_left()
        self.assertFalse(os.access(mapper, os.X_OK))

    def test_scripts_are_found_from_the_task_directory(self):
        (self.folder / "code").mkdir()
        for name, letters in (
            ("code/map.sh", "a b"),
            ("combine.sh", "b c"),
            ("code/sum.sh", "c d"),
        ):
            (self.folder / name).write_text(f"tr {letters}")
        parts = self.stream(
            b"a\n",
            *("-file", "code/map.sh", "-mapper", "sh code/map.sh"),
            *("-combiner", "sh combine.sh", "-reducer", "sh code/sum.sh"),
        )
        self.assertEqual(parts, [b"d\t\n"])

    def test_long_lines(self):
        rows = [b"%d\t" % number + b"x" * size for number, size in enumerate((5, MIB, 20000, 0))]
        programs = ("-mapper", "cat", "-combiner", "cat", "-reducer", "cat")
        self.assert_parts(self.stream(joined(rows[::-1]), *TIGHT, *programs), [joined(rows)])

    def test_line_ends_and_the_trailing_tab(self):
        parts = self.stream(BOM + b"b\r\na\t\r\nc\tx\ty\r\xff\0", "-mapper", "cat")
        self.assertEqual(parts, [b"a\t\nb\t\nc\tx\ty\n\xff\0\t\n"])
        parts = self.stream(b"", "-mapper", r"printf b\r\n\ra", "-reducer", "sed -n l")
        self.assertEqual(parts, [b"\\t$\t\na\\t$\t\nb\\t$\t\n"])

    def test_separators_and_key_fields(self):
        options = define(stream_map_output_field_separator="::", stream_num_map_output_key_fields=2)
        text = b"b::1::x::y\na::2\n"
        self.assertEqual(
            self.stream(text, *options, "-mapper", "cat", "-reducer", "cat"),
            [b"a::2\t\nb::1\tx::y\n"],
        )
        options += define(
            stream_reduce_input_field_separator="+",
            stream_reduce_output_field_separator="+",
            mapred_textoutputformat_separator=",",
        )
        self.assertEqual(
            self.stream(text, *options, "-mapper", "cat", "-reducer", "cat"),
            [b"a::2,\nb::1,x::y\n"],
        )

    def test_key_only_text_has_no_trailing_tab(self):
        parts = self.stream(b"b\na\n", "-io", "keyonlytext", "-mapper", "cat", "-reducer", "cat")
        self.assertEqual(parts, [b"a\nb\n"])

    def test_quotes_group_and_end_words(self):
        mapper = """printf [%s] a'b c'd '' "'" $HOME"""
        self.assertEqual(self.stream(b"", "-mapper", mapper), [b"[a][b c][d]['][$HOME]\t\n"])

    def test_without_a_mapper_keys_are_offsets(self):
        parts = self.stream(b"first\nodd\nlast\nmore\n", "-numReduceTasks", 2)
        self.assertEqual(parts, [b"0\tfirst\n6\todd\n10\tlast\n", b"15\tmore\n"])

    def test_key_value_input(self):
        form = ("-inputformat", "org.apache.hadoop.mapred.KeyValueTextInputFormat")
        options = (*form, *define(key_value_separator_in_input_line=","))
        self.assertEqual(self.stream(b"b,1,2\na\n", *options), [b"a\t\nb\t1,2\n"])
        parts = self.stream(b"b,1,2\na\n", *options, "-mapper", "tr \\t +")
        self.assertEqual(parts, [b"a+\t\nb+1,2\t\n"])

    def test_each_file_has_its_own_mapper_and_part(self):
        for name, data in (("a", b"1\n2"), ("b", b""), ("c.gz", gzip.compress(b"3\n"))):
            self.write(f"in/{name}", data)
        self.write("in/_SUCCESS", b"hidden\n")
        folder = self.scratch / "in"
        mapper = "sh -c 'echo $map_input_file $mapreduce_map_input_length $(cat)'"
        expected = [f"file:{folder}/{rest}\t\n".encode() for rest in ("a 3 1 2", "b 0", "c.gz 2 3")]
        for inputs in (folder, f"file://{folder}/{{a,b}},{folder}/*.gz"):
            self.assertEqual(self.stream(inputs, "-mapper", mapper, "-reducer", "NONE"), expected)

    def test_a_file_is_split_as_asked(self):
        text = random_text(30000, seed=2)
        options = define(mapred_map_tasks=5, stream_map_output="keyonlytext")
        parts = self.stream(text, *options, "-mapper", "cat", "-numReduceTasks", 0)
        self.assertEqual((len(parts), b"".join(parts)), (5, text))

    def test_variables(self):
        names = "my_option GIVEN mapred_reduce_tasks mapreduce_task_partition mapreduce_task_ismap"
        parts = self.stream(
            b"a\nb\n",
            *("-D", "my.option=x=y", "-cmdenv", "GIVEN=p q", "-jobconf", "mapred.reduce.tasks=2"),
            *("-mapper", "cat", "-reducer", f"printenv {names}"),
        )
        expected = [b"x=y\t\np q\t\n2\t\n%d\t\nfalse\t\n" % number for number in range(2)]
        self.assertEqual(parts, expected)

    def test_counters_of_any_name_are_only_counted(self):
        names = {
            r"spillway,bad_records": "spillway.bad_records",
            r",bad_records": ".bad_records",
            r"unreusable,": "unreusable.",
            r"\001,unreusable": "\x01.unreusable",
            r"caf\303\251,UTF-8": "café.UTF-8",
            r"caf\351,Latin-1": r"caf\xe9.Latin-1",
        }
        reports = "".join(f"printf 'reporter:counter:{name},7\\n' >&2;" for name in names)
        mapper = self.script("mapper", f"{reports} echo run >>runs; cat")
        reducer = self.script("reducer", "test -e ready && cat")
        source = self.write("input", b"a\n")
        arguments = (source, "-mapper", mapper, "-reducer", reducer, "--report", "page.html")
        self.refusal(*arguments)
        (self.folder / "ready").touch()
        self.assertEqual(self.stream(*arguments), [b"a\t\n"])
        self.assertEqual((self.folder / "runs").read_text(), "run\n")
        self.assertEqual(self.outcome.stats["counters"], dict.fromkeys(names.values(), 7))

    def test_reports_and_empty_partitions(self):
        reducer = self.script(
            "reducer",
            "echo reporter:counter:Job,Runs,1 >&2; echo reporter:status:busy >&2;"
            "echo reporter:counter:bad >&2; echo remark >&2; wc -l",
        )
        options = ("-mapper", "cat", "-reducer", reducer, "-numReduceTasks", 2)
        self.assertEqual(self.stream(b"a\na\n", *options), [b"2\t\n", b""])
        self.assertEqual(self.outcome.stats["counters"], {"Job.Runs": 1})
        for said in ("reduce 0: busy\n", "malformed", "\nremark\n", "Job.Runs=1\n"):
            self.assertIn(said, self.outcome.stderr)
        self.stream(b"a\n", *options, "-lazyOutput")
        self.assert_holds(self.output, "_SUCCESS", "part-00000")

    def test_compressed_parts(self):
        self.stream(b"b\na\n", *define(mapred_output_compress="true"), "-mapper", "cat")
        self.assertEqual(
            gzip.decompress((self.output / "part-00000.gz").read_bytes()), b"a\t\nb\t\n"
        )

    def test_tasks_have_directories_of_their_own(self):
        mapper = self.script("mapper", "mkdir -p made/deep; touch made/deep/file; ls data/")
        folder = self.write("folder/table", b"").parent
        self.stream(b"", "-files", f"{mapper},{folder}#data", "-mapper", "mapper")
        self.assertEqual(self.parts(), [b"table\t\n"])
        self.assert_only_output_left()
        self.assert_holds(folder, "table")


class Order(StreamTest):
    def test_known_hashes(self):
        self.assertEqual([byte_hash(key) for key in (b"", b"hello")], [1, 127791473])
        self.assertEqual(byte_hash("é".encode()), 2147482631)
        keys = sorted(word.encode() for word in ("", "hello", "é", "a", "naïve", "😀", "日本"))
        rows = [key + b"\t" for key in keys]

        def string_hash(row):
            return java_hash(memoryview(row[:-1].decode().encode("utf-16-le")).cast("H"), 0)

        options = ("-mapper", "cat", "-numReduceTasks", 7)
        expected = partitioned(rows, 7, lambda row: byte_hash(row[:-1]))
        self.assertEqual(self.stream(joined(keys), *options), expected)
        expected = partitioned(rows, 7, string_hash)
        self.assertEqual(self.stream(joined(keys), *options, *BY_FIELDS), expected)

    def test_secondary_sort(self):
        chance = random.Random(3)
        numbers = ["0", "-0", "007", "7", "-3.5", "-3.25", "10", "9" * 30, "0.5"]
        rows = [
            f"{chance.choice('abcé')}:{chance.randrange(4)}:{chance.choice(numbers)}\t{i}".encode()
            for i in range(3000)
        ]

        def fields(row):
            return row.split(b"\t")[0].split(b":")

        ordered = sorted(rows, key=lambda row: Decimal(fields(row)[2].decode()), reverse=True)
        ordered.sort(key=lambda row: fields(row)[:2])
        expected = partitioned(ordered, 3, lambda row: byte_hash(b":".join(fields(row)[:2]), 0))
        options = define(
            map_output_key_field_separator=":",
            mapreduce_partition_keycomparator_options="-k1,1 -k 2,2 -k3,3nr",
        )
        options += [*COMPARATOR, *BY_FIELDS, "-mapper", "cat", "-numReduceTasks", 3]
        for more in (
            define(mapred_text_key_partitioner_options="-k1,2"),
            [*define(num_key_fields_for_partition=2), "-combiner", "cat", "-reducer", "cat"],
        ):
            self.assert_parts(self.stream(joined(rows), *options, *more), expected)

    def test_absent_fields_and_global_letters(self):
        options = (*COMPARATOR, *define(map_output_key_field_separator=","), "-mapper", "cat")
        for letters, expected in (
            ("-n -k2", b"c b,-1 a,9 d,10"),
            ("-k2,2nr", b"d,10 a,9 b,-1 c"),
            ("-r", b"d,10 c b,-1 a,9"),
        ):
            order = define(mapred_text_key_comparator_options=letters)
            (part,) = self.stream(b"a,9\nb,-1\nc\nd,10\n", *options, *order)
            self.assertEqual(part.split(), expected.split())


class Aggregate(StreamTest):
    def aggregate(self, rows):
        text = "".join(f"{key}\t{value}\n" for key, value in rows).encode()
        return self.stream(text, "-mapper", "cat", "-reducer", "Aggregate")[0].decode()

    def test_each_type(self):
        values = {
            "DoubleValueSum:a": ("1", "2.0"),
            "DoubleValueSum:b": ("5e6", "5e6"),
            "DoubleValueSum:c": ("0.1", "0.2"),
            "DoubleValueSum:d": ("-0.00025",),
            "DoubleValueSum:e": ("1200", "0"),
            "LongValueMax:f": (-5, -70, -5),
            "LongValueMin:g": (3, -9223372036854775808),
            "LongValueSum:h:i": (4, "+4", -1),
            "StringValueMax:j": ("ab", "abc", "a"),
            "StringValueMin:k": ("ab", "abc"),
            "uniqvaluecount:l": ("x", "y", "x", ""),
        }
        result = self.aggregate((key, value) for key, some in values.items() for value in some)
        expected = (
            "a 3.0,b 1.0E7,c 0.30000000000000004,d -2.5E-4,e 1200.0,f -5,"
            "g -9223372036854775808,h:i 7,j abc,k ab,l 3,"
        )
        self.assertEqual(result, expected.replace(" ", "\t").replace(",", "\n"))

    def test_histogram(self):
        chance = random.Random(4)
        items = [
            (chance.randrange(900), chance.choice((1, chance.randrange(10**7)))) for _ in "x" * 3000
        ]
        totals = collections.Counter()
        for item, count in items:
            totals[item] += count
        counts = sorted(totals.values())
        rows = [("ValueHistogram:h", item if n == 1 else f"{item}\t{n}") for item, n in items]
        _, *whole, mean, deviation = self.aggregate(rows).split()
        expected = [len(counts), counts[0], counts[len(counts) // 2], counts[-1]]
        self.assertEqual(list(map(int, whole)), expected)
        self.assertAlmostEqual(float(mean), statistics.mean(counts), places=3)
        self.assertAlmostEqual(float(deviation), statistics.pstdev(counts), places=3)

    def test_keys_are_partitioned_whole(self):
        words = sorted(set(random_text(2000, seed=5).split()))
        options = ("-mapper", "sed s/^/LongValueMax:/;s/$/\\t1/", "-reducer", "aggregate")
        rows = [word + b"\t1" for word in words]
        expected = partitioned(rows, 4, lambda row: byte_hash(b"LongValueMax:" + row[:-2]))
        self.assertEqual(self.stream(joined(words), *options, "-numReduceTasks", 4), expected)

    def test_bad_rows(self):
        for row, named in (
            (b"Sum:a\t1", "Sum:a"),
            (b"plain", "plain"),
            (b"LongValueSum:a\t1.5", "1.5"),
        ):
            outcome = self.refusal(row, "-mapper", "cat", "-reducer", "aggregate")
            self.assert_error(outcome, named, "input")


class Failures(StreamTest):
    def test_status_complaint_and_input_are_shown(self):
        mapper = self.script("mapper", "echo run >>runs; echo cannot go on >&2; exit 3")
        outcome = self.refusal(b"line\n" * 200000, "-mapper", mapper)
        self.assert_error(outcome, "status 3", "cannot go on", "input, offsets 0 to 1000000")
        self.assertEqual((self.folder / "runs").read_text(), "run\n" * 4)

    def test_a_failed_attempt_leaves_no_trace(self):
        reducer = self.script(
            "reducer", "cat; echo reporter:counter:a,b,1 >&2; ! mkdir failed 2>/dev/null"
        )
        self.assertEqual(self.stream(b"a\n", "-mapper", "cat", "-reducer", reducer), [b"a\t\n"])
        stats = self.outcome.stats
        self.assertEqual((stats["tasks_retried"], stats["counters"]), (1, {"a.b": 1}))

    def test_a_status_may_be_ignored(self):
        options = define(stream_non_zero_exit_is_failure="false")
        self.assertEqual(self.stream(b"a\n", *options, "-mapper", "grep b"), [b""])

    def test_silence_times_out(self):
        options = define(mapred_task_timeout=200, mapreduce_map_maxattempts=1)
        mapper = self.script("mapper", "echo run >>runs; sleep 600")
        self.assert_error(self.refusal(b"a\n", *options, "-mapper", mapper), "timed out")
        self.assertEqual((self.folder / "runs").read_text(), "run\n")

    def test_a_mapper_may_write_before_it_reads(self):
        text = joined(b"%d\t" % number for number in range(300000))
        mapper = f"cat {self.write('first', text)} -"
        self.assert_parts(self.stream(text, "-mapper", mapper, "-reducer", "NONE"), [text * 2])

    def test_what_cannot_run_is_refused_by_name(self):
        for *arguments, named in (
            ("-mapper", "com.example.Tokens", "Java class com.example.Tokens"),
            ("-reducer", "absent.py", "absent.py"),
            ("-partitioner", "com.example.Ranges", "com.example.Ranges"),
            ("-inputformat", "SequenceFileAsTextInputFormat", "SequenceFileAsTextInputFormat"),
            ("-D", "mapred.output.value.groupfn.class=my.Groups", "my.Groups"),
            ("-io", "typedbytes", "typedbytes"),
            ("-archives", "code.tgz", "-files"),
            ("-file", "absent.txt", "absent.txt"),
            ("-file", "hdfs://data/mapper.py", "hdfs://data/mapper.py", "must be local"),
            ("-numReduceTasks", "many", "many"),
            ("-mapper", "python3", "mapper.py", "quotes"),
            (*define(stream_jobconf_truncate_limit="1k"), "1k"),
            (*define(mapred_output_compress="true"), "--suffix", ".txt", "--suffix"),
            (*COMPARATOR, *define(mapred_text_key_comparator_options="-rn"), "-rn"),
        ):
            with self.subTest(arguments):
                self.assert_error(self.refusal(b"", *arguments, status=WRONG_USAGE), named)


class LargeJobs(StreamTest):
    @classmethod
    def setUpClass(cls):
        text = random_text(MIB // 2, seed=6)
        cls.text = text * 12
        rows = count_table(count_words(text), times=12).splitlines()
        cls.expected = partitioned(rows, 2, lambda row: byte_hash(row.split(b"\t")[0]))

    def word_count(self, *options):
        return (*TIGHT, "-reducer", SUM_COUNTS, "-numReduceTasks", 2, *options)

    def stalling_job(self):
        """Its third map task waits while the file `stall` exists."""
        mapper = self.script(
            "mapper",
            f'if [ $mapreduce_task_partition = 2 ] && rm "{self.scratch}/stall" 2>/dev/null\n'
            f'then touch "{self.scratch}/stalled"; sleep 600 | cat; fi\n{SPLIT_WORDS}\n',
        )
        self.write("stall", b"")
        options = self.word_count("-file", mapper, "-mapper", "mapper", *define(mapred_map_tasks=4))
        return mapper, self.command(self.text, *options)

    def test_combiner_within_the_budget(self):
        options = self.word_count("-mapper", SPLIT_WORDS, "-combiner", SUM_COUNTS)
        job = self.start_job(*self.command(self.text, *options))
        # Until a spawned command is loaded it has its worker's memory, which a sample counts twice.
        samples = job.sample_memory()
        outcome = job.wait()
        self.assert_spilled(outcome)
        self.assert_parts(self.parts(), self.expected)
        if not SANITIZED:
            self.assertLess(statistics.quantiles(samples, n=5)[-1], 32 * MIB)
            self.assertLess(outcome.stats["peak_memory_bytes"], 32 * MIB)

    def test_a_combiner_shrinks_the_shuffle(self):
        options = ("-mapper", SPLIT_WORDS, "-combiner", SUM_COUNTS, "-reducer", SUM_COUNTS)
        self.assertEqual(self.stream(b"b a b\n" * 5000, *options), [b"a\t5000\nb\t10000\n"])
        self.assertLess(self.outcome.stats["spill_bytes_raw"], 100)

    def test_automatic_reducers_are_cut_between_keys(self):
        reducer = self.script("reducer", f"echo reporter:counter:a,runs,1 >&2; {SUM_COUNTS}")
        options = ("-mapper", SPLIT_WORDS, "-reducer", reducer, "-numReduceTasks", "auto")
        expected = run_tool("sort", data=b"".join(self.expected))
        self.assert_parts(self.stream(self.text, *TIGHT, *options), [expected])
        self.assertGreater(self.outcome.stats["counters"]["a.runs"], 1)

    def test_a_long_reduction_suggests_auto(self):
        mapper = self.script("mapper", "yes $(printf %010000d 0) | head -n 100001")
        parts = self.stream(b"", *TIGHT, "-mapper", mapper, "-reducer", "wc -l")
        self.assertEqual(parts, [b"100001\t\n"])
        self.assert_notice(self.outcome, "-numReduceTasks auto")

    def test_a_killed_job_takes_its_commands_along_and_resumes(self):
        _, command = self.stalling_job()
        self.interrupt(*command, at=(self.scratch / "stalled").exists)
        self.assert_resumed(self.run_job(*command))
        self.assert_parts(self.parts(), self.expected)
        self.assert_only_output_left()

    def test_an_edited_script_is_another_job(self):
        mapper, command = self.stalling_job()
        self.start(*command).kill_at((self.scratch / "stalled").exists, signal.SIGTERM)
        mapper.write_text("echo edited")
        outcome = self.run_job(*command)
        self.assertEqual(outcome.stats["tasks_reused"], 0)
        self.assert_notice(outcome, "changed")
        self.assertEqual(b"".join(self.parts()), b"edited\t0\n")
        self.assert_only_output_left()

    def test_a_mended_reducer_keeps_the_map_work(self):
        reducer = self.write("reducer.sh", b"exit 1")
        options = ("-mapper", "cat", "-reducer", f"sh {reducer}")
        self.refusal(b"a\n", *options)
        reducer.write_text("cat")
        self.assertEqual(self.stream(self.scratch / "input", *options), [b"a\t\n"])
        self.assert_resumed(self.outcome)
