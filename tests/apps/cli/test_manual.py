"""The docs, the man page and bash completion name every command and option that --help does."""

import re
from pathlib import Path

from support import SPILLWAY, CommandTest, run_tool

TOP = Path(__file__).resolve().parents[3]

COMPLETE = """
source "$0"
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
_spillway "$1" "${!#}"
printf '%s\\n' "${COMPREPLY[@]}"
"""


class ManualTest(CommandTest):
    def names_in_help(self, pattern, *command):
        names = re.findall(pattern, self.spillway(*command, "--help").stdout.decode())
        self.assertTrue(names)
        return set(names)

    def commands(self):
        return self.names_in_help(r"(?m)^  (\w\S*)  ")

    def options(self, command):
        return self.names_in_help(r"(?m)^  (?:-\w, | {4})?(--?[\w-]+)", command)

    def assert_names_all(self, text):
        names = self.commands().union(*map(self.options, self.commands()))
        self.assertEqual(names - set(re.findall(r"[\w-]+", text)), set())

    def completions(self, *words):
        script = TOP / "apps/completion/spillway"
        return set(run_tool("bash", "-c", COMPLETE, script, SPILLWAY, *words).decode().split())

    def test_docs(self):
        self.assert_names_all(" ".join(page.read_text() for page in TOP.glob("docs/*.md")))

    def test_man_page(self):
        page = run_tool(TOP / "scripts/man-page.sh", SPILLWAY, TOP / "docs/spillway.1.in")
        self.assert_names_all(page.decode().replace(r"\-", "-"))
        self.assertIn(b".TP\n.B \\-o, \\-\\-output FILE\nreplace FILE", page)
        self.assertIn(b".B \\-\\-where 'COL OP VALUE'\nread only", page)
        self.assertNotRegex(page, rb"(?m)^ +\\-")

    def test_completion(self):
        self.assertEqual(self.completions(""), self.commands() | {"--help", "--version"})
        for command in self.commands():
            self.assertEqual(self.completions(command, "-"), self.options(command))
        self.assertEqual(self.completions("sort", "--mem"), {"--memory"})
        self.assertEqual(self.completions("sort", "a-file"), set())
