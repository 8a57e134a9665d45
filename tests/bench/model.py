"""What a row of the benchmark is: inputs, a job, peers, and how their outputs are compared."""

import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from measure import MIB

THREADS = 2


@dataclass(frozen=True)
class Input:
    """A kind that the generator knows. A suffix that ends in .gz has it compressed."""

    kind: str
    suffix: str = ".txt"
    scale: float = 1
    seed: int = 1
    # Writes the input in place of the generator, given the kind, the scale and the seed.
    generator: tuple[str, ...] = ()


@dataclass(frozen=True)
class Files:
    """One run's inputs, its memory, and an empty directory for everything that it writes."""

    inputs: tuple[Path, ...]
    directory: Path
    output_name: str
    memory_mib: int

    @property
    def input(self) -> Path:
        return self.inputs[0]

    @property
    def output(self) -> Path:
        return self.directory / self.output_name

    @property
    def stats(self) -> Path:
        return self.directory / "stats.json"


Arguments = Callable[[Files], list[str]]


@dataclass(frozen=True)
class Peer:
    name: str
    # What must be on PATH. The command may start with something else, such as a shell.
    program: str
    command: Arguments
    version_arguments: tuple[str, ...] = ("--version",)
    # Tells the peer from a namesake, such as BusyBox's sort.
    version_marker: str = ""

    def version(self) -> str | None:
        """Return the line that gives the peer's version, or None if it is not on PATH."""
        if shutil.which(self.program) is None:
            return None
        answer = subprocess.run(
            [self.program, *self.version_arguments], capture_output=True, text=True, check=False
        )
        lines = (answer.stdout + answer.stderr).splitlines() if answer.returncode == 0 else []
        return next((line.strip() for line in lines if self.version_marker in line), None)


def same_bytes(ours: Path, theirs: Path) -> str | None:
    offset = 0
    with ours.open("rb") as left, theirs.open("rb") as right:
        while (left_block := left.read(MIB)) == (right_block := right.read(MIB)):
            if not left_block:
                return None
            offset += len(left_block)
    for left_byte, right_byte in zip(left_block, right_block, strict=False):
        if left_byte != right_byte:
            break
        offset += 1
    return f"at offset {offset}"


def lines_of(output: Path) -> Iterator[bytes]:
    """Read a file, or the parts in a folder."""
    for path in sorted(output.glob("part-*")) if output.is_dir() else [output]:
        with path.open("rb") as file:
            yield from file


def same_lines(ours: Path, theirs: Path) -> str | None:
    """Compare in any order, by a sum of the lines' hashes."""
    if sum(map(hash, lines_of(ours))) == sum(map(hash, lines_of(theirs))):
        return None
    return "in which lines it holds"


@dataclass(frozen=True)
class Row:
    name: str
    inputs: tuple[Input, ...]
    # spillway's, which must make it write files.output and files.stats.
    arguments: Arguments
    peers: tuple[Peer, ...]
    # The fastest peer's wall time over spillway's must reach this.
    target: float
    output_name: str = "output.txt"
    # Says how spillway's output differs from a peer's, or returns None.
    compare: Callable[[Path, Path], str | None] = same_bytes
    # It sorts lines, so bare loops can tell its floor.
    sorts_lines: bool = False
    # The target is also met within this multiple of the floor.
    near_floor: float = 0


def job_options(files: Files) -> list[str]:
    return ["--memory", f"{files.memory_mib}M", "--stats", str(files.stats)]


def job(*words: str) -> Arguments:
    """Return the arguments of a command that takes its inputs and then -o."""
    return lambda files: [
        *words,
        *job_options(files),
        *map(str, files.inputs),
        "-o",
        str(files.output),
    ]
