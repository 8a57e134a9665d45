"""Measure one command's time and memory, and the machine that runs it. Linux only."""

import mmap
import os
import platform
import resource
import subprocess
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

MIB = 1 << 20

SPAWN_SLACK = 256 * 1024
MIN_SAMPLE_INTERVAL_SECONDS = 0.05
# Reading PSS walks the page tables, so a larger process is sampled less often.
SAMPLER_SHARE_OF_ONE_CORE = 0.02


class CommandError(Exception):
    """A measured command did not finish its job."""


@dataclass(frozen=True)
class Usage:
    wall_seconds: float
    processor_seconds: float
    # The part of that which the first process took itself, in steps of a clock tick.
    own_seconds: float
    # None if the command ended before the first sample.
    peak_memory_bytes: int | None


@dataclass(frozen=True)
class DiskRates:
    """Bytes per second."""

    write: float
    read: float


def read_process_file(pid: int, name: str) -> bytes:
    """Return /proc/PID/NAME, or nothing if the process has gone or is hidden from us."""
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
            return file.readall()
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return b""


def children_by_parent() -> defaultdict[int, list[int]]:
    children: defaultdict[int, list[int]] = defaultdict(list)
    for entry in os.listdir("/proc"):
        # Parents come from each process's stat, since not every kernel lists children.
        if entry.isdigit() and (stat := read_process_file(int(entry), "stat")):
            fields_after_name = stat.rpartition(b")")[2].split()
            parent = int(fields_after_name[1])
            children[parent].append(int(entry))
    return children


def process_tree(root: int) -> dict[int, int]:
    """Map `root` and each of its descendants to its parent, and `root` itself to 0."""
    children = children_by_parent()
    parents = {root: 0}
    pending = [root]
    while pending:
        parent = pending.pop()
        for child in children.pop(parent, []):
            parents[child] = parent
            pending.append(child)
    return parents


def is_being_spawned(child: dict[bytes, int], parent: dict[bytes, int] | None) -> bool:
    """Until it has loaded its program, a spawned child reports its parent's very pages.

    It may touch a few more between the two readings. A forked child has far fewer pages of code.
    """
    if not parent:
        return False
    return all(abs(child[name] - parent[name]) <= SPAWN_SLACK for name in (b"Rss:", b"Anonymous:"))


def memory_bytes(parents: dict[int, int]) -> int:
    """Sum PSS over these processes: unlike RSS, it counts pages that workers share only once."""
    total = 0
    sizes: dict[int, dict[bytes, int]] = {}
    for pid, parent in parents.items():
        lines = read_process_file(pid, "smaps_rollup").splitlines()[1:]
        sizes[pid] = {words[0]: int(words[1]) * 1024 for words in map(bytes.split, lines)}
        if sizes[pid] and not is_being_spawned(sizes[pid], sizes.get(parent)):
            total += sizes[pid][b"Pss:"]
    return total


def watch_peak_memory(root: int, finished: threading.Event, every: float | None) -> int | None:
    peak = 0
    interval = MIN_SAMPLE_INTERVAL_SECONDS
    while not finished.wait(every or interval):
        started = time.thread_time()
        peak = max(peak, memory_bytes(process_tree(root)))
        cost = time.thread_time() - started
        interval = max(MIN_SAMPLE_INTERVAL_SECONDS, cost / SAMPLER_SHARE_OF_ONE_CORE)
    return peak or None


def children_processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def own_processor_seconds(pid: int) -> float:
    """Wait for a child to end, and leave it unreaped so that its times can still be read."""
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    fields_after_name = read_process_file(pid, "stat").rpartition(b")")[2].split()
    user, system = map(int, fields_after_name[11:13])
    return (user + system) / os.sysconf("SC_CLK_TCK")


def describe_failure(status: int, errors: bytes) -> str:
    ending = f"signal {-status}" if status < 0 else f"exit status {status}"
    first_line = errors.decode(errors="replace").strip().partition("\n")[0]
    return f"{ending}: {first_line}" if first_line else ending


def run_measured(command: list[str], sample_every: float | None = None) -> Usage:
    """Run `command` in the C locale. Raise CommandError unless it succeeds.

    By default memory is sampled too seldom to disturb the timing.
    """
    finished = threading.Event()
    processor_before = children_processor_seconds()
    started = time.perf_counter()
    with (
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env={**os.environ, "LC_ALL": "C"},
        ) as process,
        ThreadPoolExecutor(max_workers=1) as sampler,
    ):
        peak_memory = sampler.submit(watch_peak_memory, process.pid, finished, sample_every)
        try:
            assert process.stderr is not None
            errors = process.stderr.read()
            own_seconds = own_processor_seconds(process.pid)
            process.wait()
            wall_seconds = time.perf_counter() - started
        except KeyboardInterrupt:
            # It must have stopped writing before its directory is removed.
            process.terminate()
            process.wait()
            raise
        finally:
            finished.set()

    if process.returncode != 0:
        raise CommandError(describe_failure(process.returncode, errors))
    processor_seconds = children_processor_seconds() - processor_before
    return Usage(wall_seconds, processor_seconds, own_seconds, peak_memory.result())


def load_into_page_cache(path: Path) -> None:
    buffer = bytearray(MIB)
    with path.open("rb", buffering=0) as file:
        while file.readinto(buffer):
            pass


def require_whole_block(transferred: int) -> None:
    if transferred != MIB:
        raise OSError(f"direct I/O moved {transferred} of {MIB} bytes")


def measure_disk(directory: Path, mebibytes: int) -> DiskRates:
    """Time sequential O_DIRECT writes, with the final sync, and then reads."""
    with (
        tempfile.NamedTemporaryFile(dir=directory, prefix="disk-rate-") as probe,
        mmap.mmap(-1, MIB) as aligned_block,
    ):
        # Some disks skip or compress zeros.
        aligned_block.write(os.urandom(MIB))
        descriptor = os.open(probe.name, os.O_RDWR | os.O_DIRECT)
        try:
            started = time.perf_counter()
            for block in range(mebibytes):
                require_whole_block(os.pwrite(descriptor, aligned_block, block * MIB))
            os.fdatasync(descriptor)
            written = time.perf_counter()
            for block in range(mebibytes):
                require_whole_block(os.preadv(descriptor, [aligned_block], block * MIB))
            read = time.perf_counter()
        finally:
            os.close(descriptor)
    size = mebibytes * MIB
    return DiskRates(write=size / (written - started), read=size / (read - written))


def describe_processor() -> str:
    model = platform.machine()
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        field, _, value = line.partition(":")
        if field.strip() == "model name":
            model = value.strip()
            break
    return f"{model}, {len(os.sched_getaffinity(0))} cores"
