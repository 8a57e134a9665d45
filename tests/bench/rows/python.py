"""The same scripts under spillway and under PySpark."""

import math
from pathlib import Path

from model import THREADS, Arguments, Files, Input, Peer, Row, job_options, lines_of, same_lines

EXAMPLES = Path(__file__).resolve().parents[3] / "apps" / "examples" / "python"
PAGERANK_ITERATIONS = "10"
TOP_PAGES = Path(__file__).resolve().parents[1] / "top_pages.py"
SMALL_LOOP = TOP_PAGES.with_name("small_loop.py")
EVENTS = tuple(Input("events", ".jsonl", seed=seed) for seed in range(1, 9))


def same_ranks(ours: Path, theirs: Path) -> str | None:
    left, right = (
        {page: float(rank) for page, rank in map(bytes.split, lines_of(parts))}
        for parts in (ours, theirs)
    )
    if left.keys() != right.keys():
        return "in their pages"
    wrong = (page for page in left if not math.isclose(left[page], right[page], rel_tol=1e-9))
    return next((f"in the rank of {page.decode()}" for page in wrong), None)


def submitted(name: str, inputs: tuple[Input, ...], arguments: Arguments, target: float) -> Row:
    def ours(files: Files) -> list[str]:
        options = [*job_options(files), "--work-dir", str(files.directory)]
        return ["submit", *options, *arguments(files)]

    def pyspark(files: Files) -> list[str]:
        # It keeps its default memory: 1 GiB for the JVM, and 512 MiB for each Python worker.
        settings = [
            f"spark.local.dir={files.directory}",
            "spark.ui.enabled=false",
            "spark.driver.host=127.0.0.1",
            "spark.driver.bindAddress=127.0.0.1",
        ]
        options = [word for setting in settings for word in ("--conf", setting)]
        return ["spark-submit", "--master", f"local[{THREADS}]", *options, *arguments(files)]

    peer = Peer("PySpark", "spark-submit", pyspark, version_marker="version")
    compare = same_ranks if "pagerank" in name else same_lines
    return Row(name, inputs, ours, (peer,), target, output_name="output", compare=compare)


def script_row(name: str, data: Input, script: str, *words: str, target: float) -> Row:
    def arguments(files: Files) -> list[str]:
        return [str(EXAMPLES / script), str(files.input), *words, str(files.output)]

    return submitted(name, (data,), arguments, target)


def top_pages(files: Files) -> list[str]:
    return [str(TOP_PAGES), str(files.output), *map(str, files.inputs)]


ROWS = (
    script_row("python-wordcount", Input("many-words", scale=0.1), "word_count.py", target=7),
    script_row(
        "python-pagerank", Input("rmat", scale=1 / 16), "pagerank.py", PAGERANK_ITERATIONS, target=3
    ),
    submitted("dataframes", EVENTS, top_pages, target=5),
    submitted("python-loop", (), lambda files: [str(SMALL_LOOP), str(files.output)], target=50),
)
