"""Jobs whose caller ignores SIGCHLD."""

import signal

from support import FAILED, CommandTest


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
