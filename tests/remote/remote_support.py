"""What the tests of remote paths share. Every server is their own, and listens on loopback."""

import atexit
import contextlib
import functools
import itertools
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import support
from object_store import SECRET, Minio, Proxy, find_minio, isolating_variables, variables_for
from support import MIB, CommandTest

SKIPPED = 77  # to Automake
SNUG = ("--memory", "64M", "--workers", "2")
QUICK = {"SPILLWAY_LEASE_SECONDS": "1", "SPILLWAY_NETWORK_TIMEOUT": "10"}

_bucket_numbers = itertools.count()


def require_minio():
    if find_minio() is None:
        print("skipped: the tests of S3 need the program minio on the PATH", file=sys.stderr)
        sys.exit(SKIPPED)


@functools.cache
def minio():
    folder = Path(tempfile.mkdtemp(prefix="spillway-minio-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    server = Minio(folder)
    atexit.register(server.stop)
    return server


@functools.cache
def certificate():
    """Its own authority, for 127.0.0.1. The file has the key too."""
    path = support.shared_folder() / "certificate.pem"
    key = path.with_suffix(".key")
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, "-keyout", key, "-out", path], check=True, capture_output=True)
    path.write_bytes(path.read_bytes() + key.read_bytes())
    return path


@functools.cache
def random_lines():
    """They hardly compress, so a compressed output has several parts too."""
    path = support.shared_folder() / "lines.txt"
    path.write_bytes(
        random.Random(5).randbytes(40 * MIB).translate(b"\n" * 3 + b"abcdefghijklmnopqrstuvw" * 11)
        + b"\n"
    )
    return path


def sales(count, seed=0):
    draw = random.Random(seed)
    rows = (
        f"{number},city {draw.randrange(7)},{draw.randrange(1000)},{draw.randbytes(24).hex()}\n"
        for number in range(count)
    )
    return f"id,city,amount,note\n{''.join(rows)}".encode()


def one_in_ten(seed):
    """A rule for a proxy. Its list `faults` has those that it has chosen."""
    draw = random.Random(seed)
    turns = itertools.cycle(Proxy.FAULTS)

    def rule(client, request):
        if draw.random() >= 0.1:
            return None
        rule.faults.append(next(turns))
        return rule.faults[-1]

    rule.faults = []
    return rule


def delay(seconds):
    return lambda client, request: time.sleep(seconds)


def files_in(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


class NetworkTest(CommandTest):
    """Its jobs get `variables`, which lead nowhere but to loopback."""

    def setUp(self):
        super().setUp()
        self.variables = isolating_variables()

    def serve(self, server):
        self.addCleanup(server.stop)
        return server

    def start(self, *arguments, variables=None, **options):
        return super().start(*arguments, variables=self.variables | (variables or {}), **options)

    def assert_not_stored(self, secret):
        """Searches the jobs' folders, their logs, and the command lines of running workers."""
        for path in support.files_under(self.root, ""):
            with contextlib.suppress(FileNotFoundError):
                self.assertFalse(secret.encode() in path.read_bytes(), f"{path} has the secret")


class S3Test(NetworkTest):
    """Gives each test a `bucket`, whose URL is `top`, behind a `proxy`."""

    def setUp(self):
        super().setUp()
        self.store = minio()
        self.bucket = f"bucket-{next(_bucket_numbers)}"
        self.top = f"s3://{self.bucket}"
        self.store.call("PUT", self.bucket)
        self.addCleanup(shutil.rmtree, self.store.objects / self.bucket, ignore_errors=True)
        self.proxy = self.serve(Proxy(self.store.port))
        self.variables = variables_for(self.proxy.endpoint) | QUICK

    def put(self, key, data):
        self.store.call("PUT", f"{self.bucket}/{key}", body=data)
        return f"{self.top}/{key}"

    def get(self, key):
        return self.store.call("GET", f"{self.bucket}/{key}")

    def keys(self, prefix=""):
        return self.store.keys(self.bucket, prefix)

    def objects(self, prefix):
        found = {}
        for key in self.keys(prefix):
            # The proxy may still hold a DELETE of a job that was killed.
            with contextlib.suppress(FileNotFoundError):
                found[key.removeprefix(prefix)] = self.get(key)
        return found

    def requests(self, method, prefix=""):
        start = f"/{self.bucket}/{prefix}"
        seen = list(self.proxy.requests)
        return [each for each in seen if each.method == method and each.path.startswith(start)]

    def fetched(self, prefix):
        return sum(request.answer_size for request in self.requests("GET", prefix))

    def parts_sent(self):
        return [each for each in self.requests("PUT") if "partNumber" in each.query]

    def assert_tidy(self):
        self.assertEqual(self.keys("work/"), [])
        self.assertEqual(self.store.open_uploads(self.bucket), [])
        self.assert_nothing_left()

    def assert_refused(self, *arguments, mentions, **options):
        outcome = self.spillway(*arguments, status=support.FAILED, **options)
        self.assert_error(outcome, *mentions)
        self.assertNotIn(SECRET, outcome.stderr)
        return outcome
