"""Scripts that use DataFrames, through the command: resuming, and the examples."""

import collections
import csv
import datetime
import io
import itertools
import json
import random
import signal

from python_support import EXAMPLES, TOP, ScriptTest

# Each step's function leaves a mark when it runs. The script dies at its end while "crash" exists.
STEPS = """
import os
from pyspark.sql import SparkSession, functions as F

def marked(name):
    return F.udf(lambda n: open(name + ".ran", "w").close() or n, "long")

spark = SparkSession.builder.getOrCreate()
rows = spark.read.json("input.json").where(F.rand() < 2).withColumn("n", marked("first")("n"))
totals = rows.groupBy("k").agg(F.sum("n").alias("n")).withColumn("n", marked("second")("n")).cache()
totals.write.json("log", mode="append")
last = totals.groupBy(F.col("k") % 2).agg(F.max("n").alias("n")).select(marked("last")(F.col("n") + 1))
print(sorted(row[0] for row in last.collect()), flush=True)
if os.path.exists("crash"):
    os.kill(os.getpid(), 9)
"""


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def json_rows(folder):
    return [
        json.loads(line) for part in folder.glob("part-*") for line in part.read_text().splitlines()
    ]


class Resume(ScriptTest):
    def run_steps(self, source, status=-signal.SIGKILL):
        printed = self.submit(self.script(source), status=status).stdout
        marks = sorted(self.folder.glob("*.ran"))
        for mark in marks:
            mark.unlink()
        return json.loads(printed), [mark.stem for mark in marks]

    def test_an_edit_to_the_last_step_redoes_only_that(self):
        (self.folder / "input.json").write_bytes(json_lines({"k": n % 3, "n": n} for n in range(6)))
        (self.folder / "crash").touch()
        self.assertEqual(self.run_steps(STEPS), ([6, 8], ["first", "last", "second"]))
        self.assertEqual(self.run_steps(STEPS), ([6, 8], []))
        (self.folder / "crash").unlink()
        self.assertEqual(self.run_steps(STEPS.replace("+ 1", "+ 2"), 0), ([7, 9], ["last"]))
        # Three starts have appended once, and a new run appends again.
        self.assertEqual(len(json_rows(self.folder / "log")), 3)
        self.run_steps(STEPS, 0)
        self.assertEqual(len(json_rows(self.folder / "log")), 6)

    def test_a_query_that_is_killed_in_its_last_stage_keeps_the_earlier_ones(self):
        source = """
            import os
            from pyspark.sql import SparkSession, functions as F

            def first(n):
                open("first.ran", "w").close()
                return n % 5

            def last(n):
                if os.path.exists("crash"):
                    open("reached", "w").close()
                    os.read(os.pipe()[0], 1)
                return n

            spark = SparkSession.builder.getOrCreate()
            counts = spark.range(100).groupBy(F.udf(first, "long")("id")).count()
            print([row[0] for row in counts.select(F.udf(last, "long")("count")).collect()])
        """
        (self.folder / "crash").touch()
        self.start("submit", self.script(source)).kill_at((self.folder / "reached").exists)
        for name in ("crash", "first.ran"):
            (self.folder / name).unlink()
        self.assertEqual(
            self.run_steps(source.replace("return n\n", "return -n\n"), 0), ([-20] * 5, [])
        )

    def test_a_script_does_not_read_what_its_interrupted_start_appended(self):
        script = self.script("""
            import os
            from pyspark.sql import SparkSession

            SparkSession.builder.getOrCreate().read.json("log").write.json("log", "append")
            os.kill(os.getpid(), 9)
        """)
        (self.folder / "log").mkdir()
        (self.folder / "log" / "old.json").write_bytes(b'{"n":1}\n')
        self.submit(script, status=-signal.SIGKILL)
        self.assertIn("added by an interrupted start", self.submit(script, status=1).stderr)


class Imports(ScriptTest):
    def test_what_needs_a_jvm_is_refused_only_when_it_is_used(self):
        script = self.script("""
            from pyspark.ml.feature import VectorAssembler
            from pyspark.sql.functions import *
            from pyspark.sql.types import *
            from pyspark.sql.utils import AnalysisException
            from pyspark.sql.window import Window

            print(len("ab"), int("3"), list(map(str, range(1))), upper("a"), IntegerType())
            VectorAssembler()
        """)
        outcome = self.submit(script, status=1)
        self.assertEqual(outcome.stdout, b"2 3 ['0'] Column<'upper(a)'> IntegerType()\n")
        self.assertIn("MLlib: pyspark.ml.feature.VectorAssembler needs", outcome.stderr)


def random_events(generator, day, count):
    start = datetime.datetime(2024, 3, day, tzinfo=datetime.timezone.utc)
    for number in range(count):
        time = start + datetime.timedelta(seconds=generator.randrange(86400))
        event = {
            "id": day * count + number,
            "ts": generator.choices([time.isoformat(), "soon"], [20, 1])[0],
            "type": generator.choice(["view", "purchase"]),
            "user": {"id": generator.randrange(40), "country": generator.choice(["de", "FR"])},
            "page": generator.choice(["/a", "/b", "/c", "/new"]),
        }
        event.pop(generator.choices(["none", "user", "page"], [20, 1, 1])[0], None)
        yield from [event] * generator.choice([1, 1, 2])


def visits_of(events, sections):
    by_user = collections.defaultdict(list)
    for event in {event["id"]: event for event in events}.values():
        if "user" in event and event["ts"] != "soon":
            time = datetime.datetime.fromisoformat(event["ts"])
            by_user[str(time.date()), event["user"]["id"]].append((time, event["id"], event))
    for (day, user), timed in by_user.items():
        visits, last = [], None
        for time, _, event in sorted(timed):
            if last is None or time - last > datetime.timedelta(minutes=30):
                visits.append((time, []))
            visits[-1][1].append(event)
            last = time
        for number, (start, own) in enumerate(visits, 1):
            country = max(event["user"]["country"].upper() for event in own)
            purchases = sum(event["type"] == "purchase" for event in own)
            seen = " ".join(sorted({sections.get(event.get("page"), "unknown") for event in own}))
            yield [
                *map(
                    str,
                    (day, user, number, int(start.timestamp()), country, len(own), purchases, seen),
                )
            ]


def shingles_of(text):
    words = text.lower().split()
    return {tuple(words[start : start + 3]) for start in range(len(words) - 2)}


class Examples(ScriptTest):
    def test_the_manuals(self):
        _, source, _, printed, *_ = (TOP / "docs" / "dataframes.md").read_text().split("```")
        outcome = self.submit(self.script(source.removeprefix("python")))
        self.assertEqual(outcome.stdout.decode().strip(), printed.removeprefix("text").strip())

    def test_daily_etl(self):
        generator = random.Random(1)
        sections = {"/a": "news", "/b": "shop", "/c": "shop"}
        pages = self.write(
            "pages.csv", "\n".join(map(",".join, [("page", "section"), *sections.items()])).encode()
        )
        days = {}
        for day in (1, 2, 1):
            days[day] = list(random_events(generator, day, 2000))
            events = self.write("events.jsonl", json_lines(days[day]))
            self.submit("--memory", "32M", EXAMPLES / "daily_etl.py", events, pages, self.output)
        query = (
            "SELECT day, user, visit, bigint(start), country, events, purchases, "
            f"array_join(sections, ' ') FROM '{self.output}'"
        )
        _, *rows = csv.reader(io.StringIO(self.spillway("sql", query).stdout.decode()))
        self.assertEqual(sorted(rows), sorted(visits_of(days[1] + days[2], sections)))

    def test_near_duplicates(self):
        generator = random.Random(1)
        texts = []
        for _ in range(80):
            words = [f"w{generator.randrange(5000)}" for _ in range(60)]
            # Each is like the one before it, so a cluster is a chain.
            for _ in range(generator.choice([1, 1, 2, 8])):
                texts.append(" ".join(words))
                for _ in range(generator.choice([1, 1, 1, 4])):
                    words[generator.randrange(60)] = "Other"
        generator.shuffle(texts)
        corpus = self.write(
            "corpus.jsonl", json_lines({"id": n, "text": t} for n, t in enumerate(texts))
        )
        self.submit("--memory", "32M", EXAMPLES / "near_duplicates.py", corpus, self.output)

        least = list(range(len(texts)))
        for (i, a), (j, b) in itertools.combinations(enumerate(map(shingles_of, texts)), 2):
            if len(a & b) / len(a | b) >= 0.8:
                low, high = sorted((least[i], least[j]))
                least = [low if each == high else each for each in least]
        self.assertLess(len(set(least)), 0.7 * len(texts))
        self.assertCountEqual(
            json_rows(self.output), [{"id": n, "text": texts[n]} for n in set(least)]
        )
