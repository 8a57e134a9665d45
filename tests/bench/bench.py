#!/usr/bin/env python3
"""Time spillway against its peers on generated inputs, and check that their outputs agree.

Prints a Markdown report; progress and the exact commands go to standard error. Exits with 1
if spillway fails or an output differs. A missed target or an absent peer is only reported.
"""

import argparse
import contextlib
import json
import math
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import floor
import measure
from chart import ratio_chart
from growth import GROWTH_ROWS, TABLE_HEADER, GrowthRow, Lab
from measure import CommandError, DiskRates, Usage
from model import Files, Input, Peer, Row
from report import SPILLWAY, Outcome, markdown_table
from rows import ROWS
from suites import SUITE_HEADER, SUITES, Suite, tpch_queries

ALL_ROWS: list[Row | GrowthRow | Suite] = [*ROWS, *SUITES, *GROWTH_ROWS]
DISK_PROBE_MIB = 1024
EXIT_INTERRUPTED = 130


def log(message: str) -> None:
    print(message, file=sys.stderr)


def read_spilled_bytes(stats: Path) -> int:
    try:
        return int(json.loads(stats.read_bytes())["spill_bytes_written"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise CommandError(f"reading spill_bytes_written from {stats}: {error}") from error


def run_from_clean_state(command: list[str], files: Files) -> Usage:
    # The whole directory goes, or spillway could resume from a checkpoint left in it.
    if files.directory.exists():
        shutil.rmtree(files.directory)
    files.directory.mkdir()
    # Peers leave dirty pages, which would otherwise be written on the next program's time.
    os.sync()
    for path in files.inputs:
        measure.load_into_page_cache(path)

    log(shlex.join(command))
    usage = measure.run_measured(command)
    log(f"  {usage.wall_seconds:.2f} s")
    if not files.output.exists():
        raise CommandError(f"it did not write {files.output}")
    return usage


def probe_disk(directory: Path, scale: float) -> DiskRates | None:
    os.sync()
    try:
        return measure.measure_disk(directory, math.ceil(DISK_PROBE_MIB * min(scale, 1)))
    except OSError as error:
        log(f"measuring the disk: {error}")
        return None


@dataclass(frozen=True)
class Bench:
    spillway: str
    generate: str
    directory: Path
    scale: float
    repeat: int
    memory_mib: int
    disk: DiskRates | None

    def prepare_input(self, wanted: Input) -> Path:
        kind = wanted.kind
        scale = f"{self.scale * wanted.scale:g}"
        path = self.directory / f"{kind}-scale{scale}-seed{wanted.seed}{wanted.suffix}"
        if path.exists():
            return path

        log(f"generating {path}")
        # Only a complete input gets the name that later runs reuse.
        partial = path.with_suffix(".partial")
        try:
            command = [*(wanted.generator or [self.generate]), kind, scale, str(wanted.seed)]
            if wanted.suffix.endswith(".gz"):
                command = ["bash", "-o", "pipefail", "-c", '"$@" | gzip', "bash", *command]
            with partial.open("wb") as file:
                subprocess.run(command, stdout=file, check=True)
                os.fsync(file.fileno())
            partial.rename(path)
        finally:
            partial.unlink(missing_ok=True)
        return path

    def files(self, row: Row, program: str) -> Files:
        directory = self.directory / f"{row.name}.{program}.run"
        inputs = tuple(self.prepare_input(wanted) for wanted in row.inputs)
        return Files(inputs, directory, row.output_name, self.memory_mib)

    def run_spillway(self, outcome: Outcome) -> None:
        files = self.files(outcome.row, SPILLWAY)
        command = [self.spillway, *outcome.row.arguments(files)]
        try:
            outcome.add_run(SPILLWAY, run_from_clean_state(command, files))
            outcome.spilled_bytes.append(read_spilled_bytes(files.stats))
        except CommandError as error:
            outcome.add_failure(SPILLWAY, str(error))
            return
        # The disk's speed drifts, so a floor that may decide the verdict measures it afresh.
        disk = probe_disk(self.directory, self.scale) if outcome.row.sorts_lines else self.disk
        if disk is not None:
            find_floor = floor.of_a_sort if outcome.row.sorts_lines else floor.of_any_job
            outcome.floors.append(find_floor(files, disk))

    def run_peer(self, peer: Peer, outcome: Outcome) -> None:
        files = self.files(outcome.row, peer.program)
        try:
            outcome.add_run(peer.name, run_from_clean_state(peer.command(files), files))
        except CommandError as error:
            outcome.add_failure(peer.name, str(error))
            return
        # A comparison can take longer than the job, and every run writes the same.
        if len(outcome.runs[peer.name]) == 1:
            ours = self.files(outcome.row, SPILLWAY).output
            if (difference := outcome.row.compare(ours, files.output)) is not None:
                outcome.differences[peer.name] = difference

    def run_row(self, row: Row, peers: list[Peer]) -> Outcome:
        outcome = Outcome(row)
        # Programs take turns, so that a slow spell on the machine falls on all of them.
        for _ in range(self.repeat):
            self.run_spillway(outcome)
            for peer in peers:
                if not outcome.is_broken() and peer.name not in outcome.failures:
                    self.run_peer(peer, outcome)
            if outcome.is_broken():
                break
        return outcome

    def run_growth_row(self, row: GrowthRow) -> str:
        os.sync()
        with tempfile.TemporaryDirectory(dir=self.directory, prefix="growth-") as own:
            lab = Lab(self.spillway, Path(own), self.scale, self.repeat, self.prepare_input)
            line = row.table_line(row.measure(lab))
        log(line)
        return line


def describe_disk(rates: DiskRates | None) -> str:
    if rates is None:
        return "Disk: direct I/O could not be measured, so no row has a floor."
    return (
        f"Disk: direct sequential writes {rates.write / 1e9:.2f} GB/s, "
        f"reads {rates.read / 1e9:.2f} GB/s. spillway syncs its output; the peers do not."
    )


def find_peers(rows: list[Row]) -> dict[str, str | None]:
    """Map each peer's program to its version, or to None if it is absent."""
    versions: dict[str, str | None] = {}
    for row in rows:
        for peer in row.peers:
            if peer.program not in versions:
                versions[peer.program] = peer.version()
    return versions


@contextlib.contextmanager
def bench_for_a_row(options: argparse.Namespace) -> Iterator[Bench]:
    # A directory of its own spares the files that an earlier --keep left.
    with tempfile.TemporaryDirectory(dir=options.dir, prefix="bench-") as own:
        yield Bench(
            options.spillway,
            options.generate,
            options.dir if options.keep else Path(own),
            options.scale,
            options.repeat,
            options.memory,
            options.disk,
        )


def run_rows(
    options: argparse.Namespace, rows: list[Row], versions: dict[str, str | None]
) -> list[Outcome]:
    outcomes = []
    for row in rows:
        peers = [peer for peer in row.peers if versions.get(peer.program) is not None]
        with bench_for_a_row(options) as bench:
            outcomes.append(bench.run_row(row, peers))
    return outcomes


def run_growth_rows(options: argparse.Namespace, failures: list[str]) -> list[str]:
    """Return the lines of their table."""
    lines = []
    for row in options.rows:
        if isinstance(row, GrowthRow):
            try:
                with bench_for_a_row(options) as bench:
                    lines.append(bench.run_growth_row(row))
            except CommandError as error:
                failures.append(f"**{row.name} failed**: {error}")
    return lines


def run_suites(options: argparse.Namespace, failures: list[str]) -> list[str]:
    """Return the lines of their table."""
    lines = []
    for suite in options.rows:
        if not isinstance(suite, Suite) or options.no_peers or not shutil.which("duckdb"):
            continue
        try:
            with bench_for_a_row(options) as bench:
                tables = tuple(sorted(suite.prepare(bench.directory, bench.scale).iterdir()))
                files = Files(tables, bench.directory / "query.run", "output.csv", bench.memory_mib)
                timings = [
                    suite.time_query(
                        query, bench.spillway, files, run_from_clean_state, bench.repeat
                    )
                    for query in tpch_queries()
                ]
                lines.append(suite.summarize(timings))
        except CommandError as error:
            failures.append(f"**{suite.name} failed**: {error}")
    return lines


def run_and_report(options: argparse.Namespace) -> int:
    options.dir.mkdir(parents=True, exist_ok=True)
    rows = [row for row in options.rows if isinstance(row, Row)]
    versions = {} if options.no_peers else find_peers(rows)
    options.disk = probe_disk(options.dir, options.scale)
    outcomes = run_rows(options, rows, versions)
    failures: list[str] = []
    suites = run_suites(options, failures)
    growth = run_growth_rows(options, failures)

    notes = [
        f"Scale {options.scale:g}, in {options.memory} MiB. Times are medians of {options.repeat}.",
        "The ratio is the fastest peer's wall time over spillway's.",
        "The distance is spillway's time over the floor. Only the sorts' floors have bare loops.",
        "Peak memory is the largest sampled sum of PSS over the process tree.",
        f"Processor: {measure.describe_processor()}",
        describe_disk(options.disk),
    ]
    for program, version in versions.items():
        notes.append(f"`{program}`: {version or 'skipped, no suitable program on PATH'}")
    for outcome in outcomes:
        notes.extend(outcome.notes())

    if outcomes:
        print(markdown_table(outcomes), end="\n\n")
    if suites:
        print(SUITE_HEADER, *suites, sep="\n", end="\n\n")
    if growth:
        print(TABLE_HEADER, *growth, sep="\n", end="\n\n")
    for note in notes + failures:
        print(f"- {note}")
    if options.chart:
        options.chart.write_text(ratio_chart(outcomes))
    return 1 if failures or any(outcome.is_broken() for outcome in outcomes) else 0


def named_rows(text: str) -> list[Row | GrowthRow | Suite]:
    known = {row.name: row for row in ALL_ROWS}
    try:
        return [known[name] for name in text.split(",")]
    except KeyError as name:
        raise argparse.ArgumentTypeError(f"no row {name}; choose from {', '.join(known)}") from None


def executable(text: str) -> str:
    # A bare name means the freshly built file here before an installed one on PATH.
    path = shutil.which(os.path.abspath(text)) or shutil.which(text)
    if path is None:
        raise argparse.ArgumentTypeError(f"{text} is not an executable")
    return path


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spillway", type=executable, required=True, metavar="PATH")
    parser.add_argument("--generate", type=executable, required=True, metavar="PATH")
    parser.add_argument("--dir", type=Path, required=True, help="scratch space; 25 GB at scale 1")
    parser.add_argument("--rows", type=named_rows, default=ALL_ROWS, help="comma-separated names")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the inputs' sizes")
    parser.add_argument("--repeat", type=int, default=3, help="runs of each program (3)")
    parser.add_argument("--memory", type=int, default=256, metavar="MIB", help="the budget (256)")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the ratios as SVG")
    parser.add_argument("--keep", action="store_true", help="keep all files, and reuse kept inputs")
    parser.add_argument("--no-peers", action="store_true", help="time spillway alone, unchecked")
    options = parser.parse_args()
    if not 0 < options.scale < math.inf:
        parser.error("--scale must be a positive number")
    if options.repeat < 1:
        parser.error("--repeat must be at least 1")
    options.dir = options.dir.absolute()
    # Programs that are built with the benchmark lie beside the generator.
    os.environ["PATH"] += os.pathsep + os.path.dirname(options.generate)
    return options


def main() -> int:
    try:
        return run_and_report(parse_options())
    except (OSError, subprocess.CalledProcessError) as error:
        log(f"bench.py: {error}")
        return 1
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED


if __name__ == "__main__":
    sys.exit(main())
