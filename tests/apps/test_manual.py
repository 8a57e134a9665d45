"""The man page and docs/commands.md name every command and option that --help does."""

import re
from pathlib import Path

from support import CommandTest

DOCS = Path(__file__).resolve().parents[2] / "docs"


class ManualTest(CommandTest):
    def names_in_help(self, pattern, *command):
        names = re.findall(pattern, self.spillway(*command, "--help").stdout.decode())
        self.assertTrue(names)
        return names

    def test_every_command_and_option_is_documented(self):
        commands = self.names_in_help(r"(?m)^  (\w\S*)  ")
        names = set(commands)
        for command in commands:
            names.update(self.names_in_help(r"(?m)^  (?:-\w,|   ) (--\S+)", command))
        for page in ("commands.md", "spillway.1"):
            with self.subTest(page):
                text = (DOCS / page).read_text().replace(r"\-", "-")
                self.assertEqual(names - set(re.findall(r"[\w-]+", text)), set())
