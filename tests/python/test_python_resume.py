"""What a script reuses after a crash, and what it must not."""

import signal
import sys
import textwrap

from python_support import ScriptTest

# Each function leaves a mark when it runs. The script dies at its end while "crash" exists.
STAGES = """
import os, sys
from operator import add
from pyspark import SparkContext
import helpers

OFFSET = 1
WORDS = {"a", "b", "c", "d"}

def mark(name):
    open(name + ".ran", "w").close()

def first(n):
    mark("first")
    counted.add(1)
    return n % 3, n + len(WORDS)

def make_second(factor):
    def second(pair):
        mark("second")
        return pair[0] % 2, helpers.twice(pair[1]) * factor + OFFSET
    return second

def third(pair):
    mark("third")
    return pair[1]

sc = SparkContext()
counted = sc.accumulator(0)
totals = sc.range(6).map(first).reduceByKey(add)
totals.saveAsTextFile("output")
print(totals.map(make_second(10)).reduceByKey(add).map(third).sum(), counted.value, flush=True)
if os.path.exists("crash"):
    os.kill(os.getpid(), 9)
"""
HELPERS = "def twice(n):\n    return 2 * n\n\n\ndef unused():\n    return 1\n"


class Resume(ScriptTest):
    def crash(self, source=STAGES):
        self.script(HELPERS, "helpers.py")
        (self.folder / "crash").touch()
        self.assertEqual(
            self.run_stages(source, -signal.SIGKILL), (b"783 6\n", "first second third")
        )

    def run_stages(self, source, status=-signal.SIGKILL):
        printed = self.submit(self.script(source), status=status).stdout
        marks = sorted(self.folder.glob("*.ran"))
        for mark in marks:
            mark.unlink()
        return printed, " ".join(mark.stem for mark in marks)

    def test_finished_actions_and_outputs_are_kept(self):
        self.crash()
        (self.folder / "crash").unlink()
        self.assertEqual(self.run_stages("# Every line moves.\n" + STAGES, 0), (b"783 6\n", ""))
        self.assert_only_output_left()
        self.assertIn("output already exists", self.submit(self.script(STAGES), status=1).stderr)

    def test_an_edit_redoes_its_stage_and_those_after_it(self):
        self.crash()
        source = STAGES
        for old, new, printed, redone in [
            ("return pair[1]\n", "return -pair[1]\n", b"-783 6\n", "third"),
            ("OFFSET = 1", "OFFSET = 2", b"-786 6\n", "second third"),
            ("second(10)", "second(1)", b"-84 6\n", "second third"),
        ]:
            source = source.replace(old, new)
            self.assertEqual(self.run_stages(source), (printed, redone))

    def test_an_edit_to_a_module_counts_where_it_is_used(self):
        self.crash()
        self.script(HELPERS.replace("return 1", "return 100"), "helpers.py")
        self.assertEqual(self.run_stages(STAGES), (b"783 6\n", ""))
        self.script(HELPERS.replace("2 * n", "n"), "helpers.py")
        self.assertEqual(self.run_stages(STAGES), (b"393 6\n", "second third"))

    def test_what_has_no_fingerprint_is_never_reused(self):
        source = STAGES.replace("return pair[1]\n", "return eval('pair[1]')\n")
        self.crash(source)
        self.assertEqual(self.run_stages(source), (b"783 6\n", "third"))

    def test_plain_python_resumes_despite_its_random_hashes(self):
        script = self.script("""
            import os
            from spillway import SparkContext

            class Name:
                def __init__(self, text): self.text = text
                def __eq__(self, other): return self.text == other.text
                def __hash__(self): return hash(self.text)

            LETTERS = set("abcdefgh")

            def last(n):
                assert os.path.exists("mended")
                return Name(str(n)), n

            sc = SparkContext()
            print(sc.parallelize("abxy").filter(lambda c: print("ran") or c in LETTERS).count())
            names = sc.range(50).map(lambda n: (Name(str(n)), n))
            print(names.join(sc.range(50).map(last)).count())
        """)
        failed = self.spillway(script, program=sys.executable, status=1)
        self.assertIn("again to resume", failed.stderr)
        (self.folder / "mended").touch()
        self.assertEqual(self.spillway(script, program=sys.executable).stdout, b"2\n50\n")


# The script fails at its end. Its functions count their calls in the file "calls".
PREAMBLE = """
import dataclasses, enum, functools, os, shutil, sys, threading, typing
from pyspark import SparkContext

def called(value):
    with open("calls", "a") as calls:
        calls.write(".")
    return value

sc = SparkContext()
numbers = sc.range(4, numSlices=2)
"""


class Starts(ScriptTest):
    def start_script(self, body, *options):
        """Returns what it printed, and whether its functions were called."""
        script = self.script(PREAMBLE + textwrap.dedent(body) + "sys.exit(3)\n")
        outcome = self.submit(*options, script, status=3)
        self.notices = outcome.stderr
        ran = (self.folder / "calls").exists()
        (self.folder / "calls").unlink(missing_ok=True)
        return outcome.stdout.decode().strip(), ran


class SideEffects(Starts):
    FILL = """
        shutil.rmtree("sink", ignore_errors=True)
        os.mkdir("sink")
        pairs = numbers.map(called).map(lambda n: (n, n)).partitionBy(2).cache()
        pairs.foreachPartition(lambda it: [open(f"sink/p{n}", "w").close() for n, _ in it])
        pairs.foreach(lambda pair: open(f"sink/e{pair[0]}", "w").close())
        print(len(os.listdir("sink")))
    """

    def test_foreach_runs_at_every_start_but_its_input_is_reused(self):
        self.assertEqual(self.start_script(self.FILL), ("8", True))
        self.assertEqual(self.start_script(self.FILL), ("8", False))

    def test_a_setting_lets_it_resume(self):
        setting = ("--conf", "spark.spillway.resume-foreach=true")
        self.assertEqual(self.start_script(self.FILL, *setting), ("8", True))
        self.assertEqual(self.start_script(self.FILL, *setting), ("0", False))

    def test_an_output_that_the_script_removes_is_written_again(self):
        body = """
            shutil.rmtree("output", ignore_errors=True)
            numbers.saveAsTextFile("output")
            print(sc.textFile("output").count())
        """
        for _ in range(2):
            self.assertEqual(self.start_script(body)[0], "4")

    def test_an_edited_script_replaces_its_own_output(self):
        body = """
            numbers.map(lambda n: n + 1).saveAsTextFile("output")
            print(sc.textFile("output").map(int).sum())
        """
        self.assertEqual(self.start_script(body)[0], "10")
        self.assertEqual(self.start_script(body.replace("n + 1", "n + 2"))[0], "14")


class FilesThatFunctionsRead(Starts):
    def check(self, body, name, before, after, results):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        if before is not None:
            path.write_text(before)
        self.assertEqual(self.start_script(body), (results[0], True))
        self.assertEqual(self.start_script(body), (results[0], False))
        path.write_text(after)
        self.assertEqual(self.start_script(body), (results[1], True))
        self.assertRegex(self.notices, f"{name.partition('/')[0]} has changed")
        self.assertEqual(self.start_script(body), (results[1], False))

    def test_a_block_list_before_a_shuffle(self):
        body = """
            kept = numbers.filter(lambda n: called(str(n)) not in open("blocked").read())
            print(sorted(kept.distinct().collect()))
        """
        self.check(body, "blocked", "1", "2", ["[0, 2, 3]", "[0, 1, 3]"])

    def test_a_file_that_was_missing(self):
        body = """
            def extra(n):
                try:
                    return int(open("extra").read())
                except FileNotFoundError:
                    return 0
            print(numbers.map(called).map(extra).sum())
        """
        self.check(body, "extra", None, "5", ["0", "20"])

    def test_a_directory(self):
        body = 'print(numbers.map(lambda n: called(len(os.listdir("folder")))).sum())\n'
        self.check(body, "folder/new", None, "", ["0", "4"])

    def test_the_script_of_a_command(self):
        body = 'print(numbers.map(called).pipe("sh filter.sh").collect())\n'
        self.check(body, "filter.sh", "head -1", "tail -1", ["['0', '2']", "['1', '3']"])

    def test_a_module_that_only_the_workers_import(self):
        body = """
            import importlib
            sys.path.append(os.getcwd())
            print(numbers.map(lambda n: called(importlib.import_module("late").N)).sum())
        """
        self.check(body, "late.py", "N = 1", "N = 10", ["4", "40"])

    def test_files_that_are_written_again_or_only_for_a_while(self):
        body = """
            import tempfile
            with open("same", "w") as file:
                file.write("7")

            def through_a_file(n):
                with tempfile.NamedTemporaryFile() as file:
                    return len(open(file.name).read()) + int(open("same").read())
            print(numbers.map(called).map(through_a_file).sum())
        """
        self.assertEqual(self.start_script(body), ("28", True))
        self.assertEqual(self.start_script(body), ("28", False))

    def test_a_file_that_changes_between_a_shuffle_and_its_action(self):
        body = """
            read = numbers.map(lambda n: open("word").read()).distinct()
            with open("word", "w") as file:
                file.write("old")
            print(read.collect())
        """
        self.assertEqual(self.start_script(body)[0], "['old']")
        edited = body.replace("old", "new")
        refused = self.submit(self.script(PREAMBLE + textwrap.dedent(edited)), status=1)
        self.assertIn("word changed after", refused.stderr)
        self.assertEqual(self.start_script(edited)[0], "['new']")

    def test_the_notes_go_with_the_work_directory(self):
        (self.folder / "output").write_text("1")
        self.submit(self.script(PREAMBLE + 'numbers.map(lambda n: open("output").read()).count()'))
        self.assert_only_output_left()


class Fingerprints(Starts):
    def test_ordinary_classes_resume(self):
        body = """
            Id = typing.NewType("Id", int)
            T = typing.TypeVar("T")

            class Pair(typing.NamedTuple):
                first: int
                second: "str" = ""

            class Planet(enum.Enum):
                EARTH = (6, 1)
                def __init__(self, mass, moons):
                    self.moons = moons

            @dataclasses.dataclass(frozen=True, slots=True, order=True)
            class Key:
                number: Id
                tags: tuple[str, ...] = dataclasses.field(default_factory=tuple)

            @dataclasses.dataclass(frozen=True)
            class Box(typing.Generic[T]):
                content: T
                size: typing.ClassVar[int] = 1

            class Plain:
                count: int = 1
                def get(self) -> int:
                    return self.count

            def pair(n: int) -> tuple:
                return Key(n % 2), Box(Pair(Plain().get() + Planet.EARTH.moons))

            pairs = numbers.map(called).map(pair).groupByKey()
            print(sorted(pairs.mapValues(lambda v: sum(b.content.first for b in v)).collect()))
        """
        printed = "[(Key(number=0, tags=()), 4), (Key(number=1, tags=()), 4)]"
        self.assertEqual(self.start_script(body), (printed, True))
        self.assertEqual(self.start_script(body), (printed, False))
        self.assertNotIn("redone", self.notices)
        edited = body.replace("int = 1", "int = 2")
        self.assertEqual(self.start_script(edited), (printed.replace("4)", "6)"), True))

    def test_a_variable_and_a_module_that_are_named_indirectly(self):
        body = """
            import importlib, helper
            NAME = "CHOSEN"
            os.environ[NAME] = "one"
            print(numbers.map(lambda n: os.getenv(NAME)).first(), end=" ")
            print(numbers.map(lambda n: importlib.import_module("helper").N).first())
        """
        self.script("N = 1", "helper.py")
        self.assertEqual(self.start_script(body)[0], "one 1")
        self.script("N = 22", "helper.py")
        self.assertEqual(self.start_script(body.replace("one", "two"))[0], "two 22")

    def test_a_notice_names_what_cannot_resume(self):
        self.start_script("""
            from pyspark import AccumulatorParam

            class Sets(AccumulatorParam):
                def zero(self, value): return set()
                def addInPlace(self, first, second): return first | second

            class Own:
                def __eq__(self, other): return True
                def __hash__(self): return 1

            def evaluate(n):
                return eval("n")

            seen = sc.accumulator(set(), Sets())
            numbers.map(evaluate).count()
            numbers.map(lambda n: seen.add({n})).count()
            numbers.sample(False, 0.5).count()
            numbers.map(lambda n: Own()).distinct().count()
        """)
        for reason in (
            r"evaluate \(script.py:\d+\) uses eval",
            "accumulator",
            "no seed",
            "__hash__",
        ):
            self.assertRegex(self.notices, f"{reason}.*is redone")
