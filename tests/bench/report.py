"""The benchmark's results, and their Markdown table."""

from dataclasses import dataclass, field
from statistics import median

from measure import MIB, Usage
from model import Row

SPILLWAY = "spillway"
LEAST_FLOOR = 0.01

COLUMNS = (
    "row",
    "program",
    "wall",
    "ratio",
    "target",
    "floor",
    "distance",
    "result",
    "processor",
    "peak memory",
    "spilled",
)


@dataclass
class Outcome:
    """What happened on one row. Dictionaries are keyed by the program's name."""

    row: Row
    runs: dict[str, list[Usage]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    differences: dict[str, str] = field(default_factory=dict)
    spilled_bytes: list[int] = field(default_factory=list)
    floors: list[float] = field(default_factory=list)

    def add_run(self, program: str, usage: Usage) -> None:
        self.runs.setdefault(program, []).append(usage)

    def add_failure(self, program: str, reason: str) -> None:
        self.failures[program] = reason
        self.runs.pop(program, None)

    def is_broken(self) -> bool:
        return SPILLWAY in self.failures or bool(self.differences)

    def wall_seconds(self, program: str) -> float:
        return median(run.wall_seconds for run in self.runs[program])

    def fastest_peer(self) -> str | None:
        peers = [name for name in self.runs if name != SPILLWAY]
        return min(peers, key=self.wall_seconds) if peers else None

    def ratio(self) -> float | None:
        """Return the fastest peer's time over spillway's, if both did the same job."""
        peer = self.fastest_peer()
        if self.is_broken() or peer is None:
            return None
        return self.wall_seconds(peer) / self.wall_seconds(SPILLWAY)

    def distance(self) -> float | None:
        """Return spillway's time over the floor, unless that is too short to measure."""
        if SPILLWAY not in self.runs or not self.floors or median(self.floors) < LEAST_FLOOR:
            return None
        return self.wall_seconds(SPILLWAY) / median(self.floors)

    def verdict(self) -> str:
        if self.is_broken():
            return "OUTPUTS DIFFER" if self.differences else "FAILED"
        ratio = self.ratio()
        if ratio is None:
            return "not compared"
        verdict = "met" if ratio >= self.row.target else "missed"
        distance = self.distance()
        if verdict == "missed" and distance is not None and distance <= self.row.near_floor:
            verdict = "met by the floor"
        absent = [peer.name for peer in self.row.peers if peer.name not in self.runs]
        return f"{verdict} (without {', '.join(absent)})" if absent else verdict

    def notes(self) -> list[str]:
        notes = []
        for program, reason in self.failures.items():
            notes.append(f"{self.row.name}: {program} failed: {reason}")
        for peer, difference in self.differences.items():
            notes.append(f"{self.row.name}: spillway and {peer} differ: {difference}")
        return notes


def usage_cells(outcome: Outcome, program: str) -> dict[str, str]:
    runs = outcome.runs.get(program)
    if not runs:
        return {}
    cells = {
        "wall": f"{outcome.wall_seconds(program):.2f} s",
        "processor": f"{median(run.processor_seconds for run in runs):.2f} s",
    }
    peaks = [run.peak_memory_bytes for run in runs if run.peak_memory_bytes is not None]
    if peaks:
        cells["peak memory"] = f"{max(peaks) / MIB:.0f} MiB"
    return cells


def spillway_cells(outcome: Outcome) -> dict[str, str]:
    cells = {
        "row": outcome.row.name,
        "program": SPILLWAY,
        "target": f"{outcome.row.target:g}x",
        "result": outcome.verdict(),
    }
    if (ratio := outcome.ratio()) is not None:
        cells["ratio"] = f"{ratio:.2f}x"
    if (distance := outcome.distance()) is not None:
        cells["floor"] = f"{median(outcome.floors):.2f} s"
        cells["distance"] = f"{distance:.2f}x"
    if SPILLWAY in outcome.runs:
        cells["spilled"] = f"{median(outcome.spilled_bytes) / 1e6:.0f} MB"
    return cells | usage_cells(outcome, SPILLWAY)


def markdown_table(outcomes: list[Outcome]) -> str:
    body = []
    for outcome in outcomes:
        body.append(spillway_cells(outcome))
        for program in outcome.runs:
            if program != SPILLWAY:
                body.append({"program": program} | usage_cells(outcome, program))

    widths = {column: len(column) for column in COLUMNS}
    for cells in body:
        for column, text in cells.items():
            widths[column] = max(widths[column], len(text))

    header = {column: column for column in COLUMNS}
    rule = {column: "-" * widths[column] for column in COLUMNS}
    lines = []
    for cells in (header, rule, *body):
        padded = [cells.get(column, "").ljust(widths[column]) for column in COLUMNS]
        lines.append(f"| {' | '.join(padded)} |")
    return "\n".join(lines)
