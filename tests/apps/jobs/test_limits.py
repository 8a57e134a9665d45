"""Jobs whose caller ignores SIGCHLD, or limits their processes."""

import resource
import signal
import unittest

from support import FAILED, SANITIZED, CommandTest


def ignore_children():
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)


class IgnoredChildrenTest(CommandTest):
    def stream(self, mapper, status):
        arguments = ("-input", self.write("input", b"b\na\n"), "-output", self.output)
        return self.spillway(
            "stream", *arguments, "-mapper", mapper, status=status, prepare=ignore_children
        )

    def test_programs_succeed(self):
        self.stream("cat", status=0)
        self.assert_same(self.output / "part-00000", b"a\t\nb\t\n")

    def test_a_failure_keeps_its_status(self):
        self.assertIn("status 3", self.stream("sh -c 'exit 3'", status=FAILED).stderr)
        self.assertFalse(self.output.exists())


@unittest.skipIf(SANITIZED, "the leak checker needs a thread of its own")
class ProcessLimitTest(CommandTest):
    def check_each_limit(self, arguments, result, expected):
        """Whichever process or thread is one too many, the message names the limit."""
        user = self.as_another_user()
        for most in range(1, 20):

            def limit(most=most):
                resource.setrlimit(resource.RLIMIT_NPROC, (most, most))

            outcome = self.start(*arguments, "--workers", 2, prepare=limit, **user).wait(None)
            if outcome.status == 0:
                break
            # The start before may have left work, which gets a notice.
            self.assertIn(f"ulimit -u is {most}", outcome.stderr.splitlines()[-1])
        self.assertGreater(most, 1)
        self.assert_same(result, expected)

    def test_workers_and_their_threads(self):
        source = self.write("input", b"b\na\n" * 200_000)
        arguments = ("wordcount", source, "-o", self.output)
        self.check_each_limit(arguments, self.output, b"a\t200000\nb\t200000\n")

    def test_streaming_programs(self):
        source = self.write("input", b"b\na\n")
        arguments = ("stream", "-input", source, "-output", self.output, "-mapper", "cat")
        self.check_each_limit(arguments, self.output / "part-00000", b"a\t\nb\t\n")
