"""What the tests of the command share: data, independent answers, and jobs to watch and kill.

SPILLWAY names the executable and SPILLWAY_EXAMPLES the folder of built examples.
SPILLWAY_SANITIZED=1 skips the memory measurements, which a sanitizer would spoil.
"""

import atexit
import collections
import contextlib
import dataclasses
import functools
import itertools
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
# The tests measure memory as the benchmarks do.
sys.path.append(str(SOURCE / "tests/bench"))

from measure import memory_bytes

SPILLWAY = Path(os.environ["SPILLWAY"]).resolve()
SANITIZED = os.environ.get("SPILLWAY_SANITIZED") == "1"

MIB = 1 << 20
BOM = b"\xef\xbb\xbf"
OLD_OUTPUT = b"an older output\n"
PREFIX = "spillway: "
FAILED, WRONG_USAGE, SORT_TROUBLE = 1, 2, 2
FIRST_SPARE_USER, SPARE_USERS = 40000, 20000

# Only turns a hang into a failure: no test asserts on time.
PATIENCE_SECONDS = 120
POLL_SECONDS = 0.002

# A run is visible before it is committed; two workers cannot hold this many uncommitted.
SEVERAL_RUNS = 10
TIGHT = ("--memory", "32M", "--workers", "2")


# Data


def random_text(size, seed):
    """Lines of words. Short words repeat often, and long ones are mostly distinct."""
    alphabet = b"\n" * 4 + b" " * 32 + b"abcdefghijklmnopqrstuv" * 10
    return random.Random(seed).randbytes(size - 1).translate(alphabet) + b"\n"


def write_records(path, size, seed):
    """Writes at least `size` bytes of compressible lines, a few percent of them repeated."""
    line_end = b"|" + b"0123456789" * 5 + b"\n"
    with path.open("wb") as file:
        for block in itertools.count():
            if file.tell() >= size:
                return path
            file.write(random_text(MIB // 4, f"{seed} {block}").replace(b"\n", line_end))


def joined(lines, end=b"\n"):
    return b"".join(line + end for line in lines)


@functools.cache
def shared_folder():
    folder = Path(tempfile.mkdtemp(prefix="spillway-data-")).resolve()
    atexit.register(shutil.rmtree, folder)
    return folder


@functools.cache
def medium_records():
    """Enough to spill in 32M."""
    return write_records(shared_folder() / "medium.txt", 48 * MIB, seed=1)


@functools.cache
def large_records():
    """Enough tasks for a job to be caught in the middle."""
    return write_records(shared_folder() / "large.txt", 200 * MIB, seed=2)


@functools.cache
def many_words():
    """More distinct words than a combiner can hold in 32M."""
    path = shared_folder() / "words.txt"
    path.write_bytes(random_text(24 * MIB, seed=3))
    return path


# Independent answers


def run_tool(*command, data=b"", stdout=subprocess.PIPE):
    environment = {**os.environ, "LC_ALL": "C"}
    return subprocess.run(command, input=data, stdout=stdout, env=environment, check=True).stdout


def save_tool_output(path, *command):
    with path.open("wb") as file:
        run_tool(*command, stdout=file)
    return path


@functools.cache
def sorted_copy(path):
    """What GNU sort makes of one of the shared files."""
    return save_tool_output(path.with_suffix(".sorted"), "sort", "-S", "512M", path)


def count_words(text):
    return sorted(collections.Counter(text.split()).items())


def count_table(counts, times=1):
    return b"".join(b"%s\t%d\n" % (word, count * times) for word, count in counts)


@functools.cache
def many_words_counts():
    """As count_words(), which takes several times as long over millions of words."""
    pipeline = r"""tr -s ' ' '\n' <"$0" | sort -S 256M | uniq -c"""
    lines = map(bytes.split, run_tool("sh", "-c", pipeline, many_words()).splitlines())
    return [(fields[1], int(fields[0])) for fields in lines if len(fields) == 2]


def most_frequent(counts, top):
    return sorted(counts, key=lambda entry: (-entry[1], entry[0]))[:top]


def checksum_of_repeated_lines(path, times):
    """What `cksum` prints for the file with each line written `times` times."""
    pipe = subprocess.PIPE
    with (
        subprocess.Popen(["cksum"], stdin=pipe, stdout=pipe, bufsize=MIB) as cksum,
        path.open("rb") as lines,
    ):
        cksum.stdin.writelines(line * times for line in lines)
        return cksum.communicate()[0]


# Points of progress, read from a work directory


def work_directory(output):
    return output.with_name(output.name + ".spillway")


def files_under(folder, suffix):
    """os.walk, unlike a glob, puts up with folders that vanish meanwhile."""
    return [
        Path(parent, name)
        for parent, _, names in os.walk(folder)
        for name in names
        if name.endswith(suffix)
    ]


def written_bytes(path):
    """Leaves out holes, since a staged file may have its final size from the start."""
    total = end = 0
    # Seeking fails past the last data, and the file may have been renamed.
    with contextlib.suppress(OSError), path.open("rb", buffering=0) as file:
        while True:
            start = file.seek(end, os.SEEK_DATA)
            end = file.seek(start, os.SEEK_HOLE)
            total += end - start
    return total


def has_runs(folder, count=SEVERAL_RUNS):
    return lambda: len(files_under(folder, ".run")) >= count


def has_staged(folder, size=1):
    """A staged output is a file, or a folder that holds parts."""

    def reached():
        staged = [path for path in files_under(folder, "") if ".staged" in str(path)]
        return sum(map(written_bytes, staged)) >= size

    return reached


# Processes


def live_processes(session):
    """Maps each process of a session to its parent. A session also holds the orphans."""
    parents = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if os.getsid(int(name)) != session:
                continue
            fields = Path("/proc", name, "stat").read_bytes().rpartition(b")")[2].split()
            if fields and fields[0] not in (b"Z", b"X"):
                parents[int(name)] = int(fields[1])
    return parents


def send(pids, signal_number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal_number)


def wait_for(condition, what, pause=POLL_SECONDS):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(pause)


def limit_open_files(count):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (count, count))


def limit_file_size(size):
    def prepare():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return prepare


@dataclasses.dataclass
class Outcome:
    status: int
    stdout: bytes
    stderr: str
    stats_file: Path

    @property
    def stats(self):
        return json.loads(self.stats_file.read_text())


class Job:
    """A started program. What it prints goes to files in `logs`, so it never blocks on that."""

    def __init__(self, command, logs, prepare=None, **popen_options):
        def prepare_child():
            # A shell ignores SIGINT in background commands, and children inherit that.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            if prepare:
                prepare()

        self.logs = logs
        self.ended = False
        with (logs / "stdout").open("wb") as stdout, (logs / "stderr").open("wb") as stderr:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            self.process = subprocess.Popen(
                command,
                start_new_session=True,
                preexec_fn=prepare_child,  # noqa: PLW1509 (it takes no lock)
                **streams | popen_options,
            )
        self.pid = self.process.pid

    def running(self):
        return self.process.poll() is None

    def stderr(self):
        return (self.logs / "stderr").read_text(errors="replace")

    def workers(self):
        return [pid for pid, parent in live_processes(self.pid).items() if parent == self.pid]

    def reach(self, point):
        """Waits until point() holds, and fails if the job ends first."""
        wait_for(lambda: point() or not self.running(), "a point of progress")
        if not self.running():
            raise AssertionError(f"ended early with {self.process.returncode}: {self.stderr()}")
        return self

    def pause_at(self, point):
        """Holds the coordinator, so that the job stays unfinished until proceed()."""
        self.reach(point).process.send_signal(signal.SIGSTOP)
        return self

    def proceed(self):
        self.process.send_signal(signal.SIGCONT)
        return self

    def kill_at(self, point, signal_number=signal.SIGKILL):
        """Signals the coordinator alone, and fails unless that is what ends it."""
        self.reach(point).process.send_signal(signal_number)
        return self.wait(-signal_number)

    def wait(self, status=0):
        """Waits for the job and all its workers. A `status` of None accepts any."""
        wait_for(lambda: not self.running(), "the job to end")
        wait_for(lambda: not live_processes(self.pid), "the workers to die with the coordinator")
        self.ended = True
        if status is not None and self.process.returncode != status:
            raise AssertionError(f"status {self.process.returncode}, not {status}: {self.stderr()}")
        stdout = (self.logs / "stdout").read_bytes()
        return Outcome(self.process.returncode, stdout, self.stderr(), self.logs / "stats.json")

    def sample_memory(self):
        """Samples the sum of all its processes' PSS until the job ends."""
        samples = []

        def sample():
            samples.append(memory_bytes(live_processes(self.pid)))
            return not self.running()

        wait_for(sample, "the job to end", pause=0.01)
        return samples

    def discard(self):
        if not self.ended:
            self.process.kill()
            send(live_processes(self.pid), signal.SIGKILL)
            self.wait(None)


class CommandTest(unittest.TestCase):
    """Gives each test a current directory, `folder`, and a $TMPDIR, `temporary`.

    The test's own files go in `scratch`, so that the other two show what a job left behind.
    """

    def setUp(self):
        root = self.enter(tempfile.TemporaryDirectory(prefix="spillway-test-"))
        self.root = Path(root).resolve()
        self.folder = self.root / "current"
        self.temporary = self.root / "temporary"
        self.scratch = self.root / "scratch"
        for folder in (self.folder, self.temporary, self.scratch):
            folder.mkdir()
        self.output = self.folder / "output"
        self.work = work_directory(self.output)

    def enter(self, context):
        """enterContext(), which Python 3.10 lacks."""
        stack = contextlib.ExitStack()
        self.addCleanup(stack.close)
        return stack.enter_context(context)

    def write(self, name, data):
        path = self.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    def pipe(self):
        """Returns the reading and the writing end."""
        reader, writer = os.pipe()
        return (
            self.enter(os.fdopen(reader, "rb", buffering=0)),
            self.enter(os.fdopen(writer, "wb", buffering=0)),
        )

    def start_tool(self, *command, **streams):
        process = self.enter(subprocess.Popen(command, stdout=subprocess.PIPE, **streams))
        self.addCleanup(process.kill)
        return process

    def pipe_from(self, path):
        return self.start_tool("cat", path).stdout

    def as_another_user(self):
        """Returns the options that start a job as a user who has no other processes."""
        if os.geteuid() != 0:
            self.skipTest("only root may change users")
        for folder in (self.root, self.folder, self.temporary, self.scratch):
            folder.chmod(0o777)
        user = FIRST_SPARE_USER + os.getpid() % SPARE_USERS
        program = shutil.copy(SPILLWAY, self.scratch)
        return {"program": program, "user": user, "group": user, "extra_groups": []}

    def start(self, *arguments, program=SPILLWAY, stats=False, variables=None, **options):
        logs = Path(tempfile.mkdtemp(dir=self.scratch))
        command = [program, *arguments, *(["--stats", logs / "stats.json"] if stats else [])]
        environment = {**os.environ, "TMPDIR": str(self.temporary), **(variables or {})}
        job = Job(list(map(str, command)), logs, env=environment, **{"cwd": self.folder} | options)
        self.addCleanup(job.discard)
        return job

    def start_job(self, *arguments, **options):
        return self.start(*arguments, stats=True, **options)

    def spillway(self, *arguments, status=0, **options):
        return self.start(*arguments, **options).wait(status)

    def run_job(self, *arguments, **options):
        """Runs a job that must succeed, with --stats."""
        return self.start_job(*arguments, **options).wait()

    def run_within(self, budget, *arguments, **options):
        job = self.start_job(*arguments, **options)
        if SANITIZED:
            return job.wait()
        samples = job.sample_memory()
        outcome = job.wait()
        self.assertGreater(max(samples), 2 * MIB, "no sample caught the job at work")
        self.assertLess(max(samples), budget)
        self.assertLessEqual(outcome.stats["peak_memory_bytes"], budget)
        return outcome

    def filter(self, data, *arguments):
        """Returns what a job prints for a file that holds `data`."""
        return self.spillway(*arguments, self.write("input", data)).stdout

    def large_sort(self, *options):
        return ("sort", large_records(), "-o", self.output, *(options or TIGHT))

    def interrupt(self, *arguments, at=None, **options):
        """Kills a job that writes `output`, by default once it has committed some runs."""
        self.start(*arguments, **options).kill_at(at or has_runs(self.work))

    def assert_same(self, actual, expected):
        """Compares bytes or files, and shows only the first difference."""
        if isinstance(actual, bytes):
            if actual == expected:
                return
            actual = self.write("actual", actual)
        if isinstance(expected, bytes):
            expected = self.write("expected", expected)
        compared = subprocess.run(["cmp", actual, expected], capture_output=True, check=False)
        if compared.returncode != 0:
            with actual.open("rb") as first, expected.open("rb") as second:
                pairs = itertools.zip_longest(first, second, fillvalue=b"")
                got, wanted = next(pair for pair in pairs if pair[0] != pair[1])
            where = (compared.stdout + compared.stderr).decode().strip()
            self.fail(f"{where}: got {got[:200]!r}, expected {wanted[:200]!r}")

    def assert_error(self, outcome, *mentions):
        self.assertRegex(outcome.stderr, rf"\A{PREFIX}[^\n]+\n\Z")
        for mention in mentions:
            self.assertIn(str(mention), outcome.stderr)

    def assert_notice(self, outcome, word):
        self.assertRegex(outcome.stderr, rf"(?m)^{PREFIX}.*{word}")

    def assert_spilled(self, outcome):
        self.assertGreater(outcome.stats["runs_written"], 1)
        self.assertGreater(outcome.stats["spill_bytes_written"], 0)

    def assert_resumed(self, outcome):
        self.assertGreater(outcome.stats["tasks_reused"], 0)
        self.assert_notice(outcome, "resuming")

    def assert_holds(self, folder, *names):
        self.assertCountEqual(os.listdir(folder), names)

    def assert_only_output_left(self):
        self.assert_holds(self.folder, self.output.name)
        self.assert_holds(self.temporary)

    def assert_nothing_left(self):
        self.assert_holds(self.folder)
        self.assert_holds(self.temporary)

    def assert_large_sort_done(self):
        self.assert_same(self.output, sorted_copy(large_records()))
        self.assert_only_output_left()
