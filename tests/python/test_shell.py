"""The shell, on a terminal and on a pipe."""

import fcntl
import os
import pty
import select
import termios
from unittest import mock

from python_support import ScriptTest
from support import PATIENCE_SECONDS


class Shell(ScriptTest):
    def expect(self, terminal, text):
        seen = b""
        while text not in seen:
            self.assertTrue(select.select([terminal], [], [], PATIENCE_SECONDS)[0], seen)
            seen += os.read(terminal, 1)

    def test_on_a_terminal(self):
        terminal, device = pty.openpty()
        self.addCleanup(os.close, terminal)
        self.addCleanup(os.close, device)

        def take_terminal():
            fcntl.ioctl(device, termios.TIOCSCTTY)
            for stream in range(3):
                os.dup2(device, stream)

        with mock.patch.dict(os.environ, HOME=str(self.scratch), TERM="dumb"):
            shell = self.start("shell", prepare=take_terminal)
        self.expect(terminal, b">>> ")
        for typed, shown in [
            (b"sc.range(10**15).map(str).count()\n", b"] stage 1/1"),
            (b"\x03", b"KeyboardInterrupt"),
            (b"", b">>> "),
            (b"sc.parallel\t[20, 22]).sum()\n", b"42\r\n>>> "),
        ]:
            os.write(terminal, typed)
            self.expect(terminal, shown)
        os.write(terminal, b"exit()\n")
        shell.wait()
        self.assertIn("sc.parallelize(", (self.scratch / ".spillway_history").read_text())
        self.assert_nothing_left()

    def test_on_a_pipe(self):
        lines = b"class Box: pass\n\nsc.range(1).map(lambda n: 1 / n).first()\n"
        lines += b"type(sc.range(1).map(lambda n: Box()).first()) is Box\n"
        outcome = self.spillway("shell", stdin=self.pipe_from(self.write("typed", lines)))
        self.assertEqual(outcome.stdout.strip(), b"True")
        self.assertIn("ZeroDivisionError", outcome.stderr)
        self.assert_nothing_left()
