"""Runs spillway's tasks as Spark tasks. The library holds this text and starts it.

Arguments: the master, the heartbeat in milliseconds, a file in the work directory or the URL of its
mirror, and the command that starts a node. Standard input and output carry frame.h's frames.
"""

from __future__ import annotations

import contextlib
import fcntl
import glob
import itertools
import os
import select
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
import zlib
from typing import Any, BinaryIO, NamedTuple, NoReturn

HEADER = "=IIQ"
TASK, CANCEL, HELLO, BEAT, REPORT, LOSS = range(1, 7)
# Exit statuses, as in launch.c.
NODE_LACKS = (91, 92, 93, 96, 97)
NO_PYSPARK = 95

SECONDS_PER_BEAT = 0.25
SECONDS_PER_CENSUS = 2
SECONDS_TO_START = 60
LEAST_EXECUTORS_SOUGHT = 32
SEAT_FLAGS = os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW
# Only these variables go to the executors. The others may hold secrets.
PASSED_ON = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONHASHSEED", "LANG", "LC_ALL", "TZ")
# Where remote paths lead. Credentials are not among them: each executor has its own.
PASSED_ON_FOR_URLS = (
    *("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_REGION", "AWS_DEFAULT_REGION"),
    *("AWS_NO_SIGN_REQUEST", "AWS_EC2_METADATA_DISABLED", "HADOOP_USER_NAME"),
    *("SPILLWAY_FS_S3A_ENDPOINT", "SPILLWAY_FS_S3A_ENDPOINT_REGION"),
    "SPILLWAY_FS_S3A_CONNECTION_SSL_ENABLED",
)


class Frame(NamedTuple):
    kind: int
    attempt: int = 0
    content: bytes = b""

    def pack(self) -> bytes:
        return struct.pack(HEADER, self.kind, len(self.content), self.attempt) + self.content


class Launch(NamedTuple):
    command: list[str]
    environment: dict[str, str]
    token: str
    heartbeat: float


def read_exactly(fd: int, size: int, patience: float | None) -> bytes:
    data = b""
    while len(data) < size:
        if not select.select([fd], [], [], patience)[0]:
            raise TimeoutError
        piece = os.read(fd, size - len(data))
        if not piece:
            raise EOFError
        data += piece
    return data


def read_frame(fd: int, patience: float | None = None) -> Frame:
    header = read_exactly(fd, struct.calcsize(HEADER), patience)
    kind, size, attempt = struct.unpack(HEADER, header)
    return Frame(kind, attempt, read_exactly(fd, size, patience))


# On an executor


def take_seat(token: BinaryIO, place: str, task: Frame) -> None:
    """Waits until fewer tasks are at work on this host than the task allows.

    Spark may put any number of tasks on a host. So each holds a lock on one of so many bytes of
    the token, at an offset that `place` chooses: the host's name if hosts share the token, and the
    job's if jobs do.
    """
    (workers,) = struct.unpack_from("=Q", task.content)
    first = zlib.crc32(place.encode()) << 16
    for seat in itertools.cycle(range(workers)):
        with contextlib.suppress(BlockingIOError, PermissionError):
            fcntl.lockf(token, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, first + seat)
            return
        time.sleep(0.02 / workers)


def converse(node: subprocess.Popen[bytes], task: Frame | None, heartbeat: float) -> Frame:
    assert node.stdin and node.stdout
    frame = read_frame(node.stdout.fileno(), SECONDS_TO_START)
    if task:
        node.stdin.write(task.pack())
        while frame.kind not in (REPORT, LOSS):
            frame = read_frame(node.stdout.fileno(), max(heartbeat, 1))
    return frame


def run_node(launch: Launch, task: Frame | None) -> tuple[Frame, int]:
    """Returns the node's answer, and its exit status if it gave none.

    Without a task, this only checks that a node starts.
    """
    attempt = task.attempt if task else 0
    streams: dict[str, Any] = {"bufsize": 0, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(launch.command, env=os.environ | launch.environment, **streams) as node:
        try:
            return converse(node, task, launch.heartbeat), 0
        except TimeoutError:
            return Frame(LOSS, attempt, b"was on a node that fell silent"), 0
        except (EOFError, BrokenPipeError):
            status = node.wait()
            cause = f"was on a node that ended with status {status}"
            return Frame(LOSS, attempt, cause.encode()), status
        finally:
            node.kill()


def run_unshared(launch: Launch, task: Frame | None) -> tuple[Frame, int]:
    """For a node that shares no folder. It is killed in the end, so its files are removed here."""
    name = f"spillway-seats-{os.getuid()}"
    seats = os.open(os.path.join(tempfile.gettempdir(), name), SEAT_FLAGS, 0o600)
    with os.fdopen(seats, "r+b") as token, tempfile.TemporaryDirectory() as folder:
        if task is not None:
            take_seat(token, launch.token, task)
        return run_node(launch._replace(environment=launch.environment | {"TMPDIR": folder}), task)


def run_seated(launch: Launch, task: Frame | None) -> tuple[Frame, int]:
    if "://" in launch.token:
        return run_unshared(launch, task)
    # If the token is out of reach, the node's exit status tells why.
    if task is None or not os.path.exists(launch.token):
        return run_node(launch, task)
    with open(launch.token, "r+b") as token:
        take_seat(token, socket.gethostname(), task)
        return run_node(launch, task)


# On the driver


def describe(error: Exception) -> bytes:
    """Java's errors have their gist in the second line."""
    lines = str(error).splitlines()[:2] or [repr(error)]
    return f"was failed by Spark: {lines[-1].strip(': ')[:300]}".encode()


def count_seats(context: Any) -> tuple[int, int]:
    """Returns the executors and the cores that the coordinator is to keep busy.

    Dynamic allocation adds executors only while tasks wait for one. So there the counts include
    executors that Spark has yet to start.
    """
    # The driver is listed as an executor too.
    executors = max(len(context._jsc.sc().statusTracker().getExecutorInfos()) - 1, 1)
    cores = context.defaultParallelism
    conf = context.getConf()
    if conf.get("spark.dynamicAllocation.enabled", "false").strip().lower() != "true":
        return executors, cores
    cores_each = int(conf.get("spark.executor.cores", str(max(cores // executors, 1))))
    sought = max(2 * executors, LEAST_EXECUTORS_SOUGHT)
    sought = min(sought, int(conf.get("spark.dynamicAllocation.maxExecutors", str(sought))))
    return sought, sought * cores_each


class Bridge:
    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        # The JVM inherits the standard streams, and must not get at the frames.
        self.input = os.dup(0)
        self.output = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.speaking = threading.Lock()
        self.context: Any = None
        self.running: set[int] = set()

    def say(self, frame: Frame) -> None:
        with self.speaking:
            self.output.write(frame.pack())
            self.output.flush()

    def end(self, status: int) -> NoReturn:
        """Ends this process. Its JVM then exits, which releases the executors."""
        os._exit(status)

    def run_job(self, task: Frame | None, copies: int) -> list[Frame]:
        launch = self.launch
        places = self.context.parallelize(range(copies), copies)
        answers = places.map(lambda _: run_seated(launch, task)).collect()
        for _, status in answers:
            if status in NODE_LACKS:
                self.end(status)
        return [frame for frame, _ in answers]

    def run_task(self, task: Frame) -> None:
        try:
            self.context.setJobGroup(str(task.attempt), "spillway task", interruptOnCancel=True)
            answer = self.run_job(task, 1)[0]
        except Exception as error:  # noqa: BLE001 (the coordinator decides on retries)
            answer = Frame(LOSS, task.attempt, describe(error))
        self.running.discard(task.attempt)
        self.say(answer)

    def connect(self, master: str) -> None:
        if home := os.environ.get("SPARK_HOME"):
            sys.path += glob.glob(f"{glob.escape(home)}/python/lib/*.zip")
        try:
            from pyspark import SparkConf, SparkContext
        except ImportError:
            self.end(NO_PYSPARK)
        settings = {
            # Spark's retries would multiply spillway's.
            "spark.task.maxFailures": "1",
            "spark.speculation": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "ERROR",
        }
        # This also starts the JVM. Only after that does SparkConf see the user's configuration.
        for name, value in settings.items():
            SparkContext.setSystemProperty(name, value)
        # The UI would show the job's settings and environment to anyone who can reach its port.
        conf = SparkConf().setIfMissing("spark.ui.enabled", "false")
        self.context = SparkContext(master, "spillway", conf=conf)
        for answer in self.run_job(None, self.context.defaultParallelism):
            if answer.kind == LOSS:
                self.say(answer)
                self.end(1)

    def take_census(self, master: str) -> None:
        """Executors come and go, so this keeps telling the coordinator how many there are."""
        try:
            self.connect(master)
            while True:
                self.say(Frame(HELLO, 0, struct.pack("=II", *count_seats(self.context))))
                time.sleep(SECONDS_PER_CENSUS)
        except Exception as error:  # noqa: BLE001 (whatever it is, the user is to see it)
            self.say(Frame(LOSS, 0, describe(error)))
            self.end(1)

    def beat(self) -> None:
        while True:
            self.say(Frame(BEAT))
            time.sleep(SECONDS_PER_BEAT)

    def serve(self, master: str) -> NoReturn:
        threading.Thread(target=self.beat).start()
        threading.Thread(target=self.obey).start()
        # PySpark sets a signal handler, which only the main thread may do.
        self.take_census(master)
        self.end(1)

    def obey(self) -> None:
        try:
            while True:
                frame = read_frame(self.input)
                if frame.kind == TASK:
                    self.running.add(frame.attempt)
                    threading.Thread(target=self.run_task, args=[frame]).start()
                elif frame.attempt in self.running:
                    self.context.cancelJobGroup(str(frame.attempt))
        finally:
            self.end(0)


def main(master: str, heartbeat: str, token: str, *command: str) -> None:
    names = PASSED_ON + PASSED_ON_FOR_URLS
    environment = {name: os.environ[name] for name in names if name in os.environ}
    Bridge(Launch(list(command), environment, token, int(heartbeat) / 1000)).serve(master)


if __name__ == "__main__":
    main(*sys.argv[1:])
