"""configure refuses a system that spillway cannot be built on, and says why."""

import shutil
import unittest

from support import FAILED, SOURCE, CommandTest


class ConfigureTest(CommandTest):
    @unittest.skipUnless(shutil.which("musl-gcc"), "needs the package musl-tools")
    def test_musl(self):
        # configure will not build elsewhere from a tree that is configured in place, so copy it.
        shutil.copy(SOURCE / "configure", self.folder)
        for name in ("build-aux", "include"):
            (self.folder / name).symlink_to(SOURCE / name)
        outcome = self.spillway("./configure", "CC=musl-gcc", program="sh", status=FAILED)
        self.assertRegex(outcome.stderr, r"(?s)needs Linux with glibc.*musl")
