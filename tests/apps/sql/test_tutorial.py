"""The commands of docs/tutorial.md print what the page shows."""

import re

from support import SOURCE, SPILLWAY, CommandTest, has_runs, work_directory

# The page's events repeat after 100,000 rows, so fewer give the same means and distinct counts.
ALL_ROWS, FEWER_ROWS = "range(2000000)", "range(100000)"
KILL = "timeout -s KILL 1 "

# A command, and the output that directly follows it, if any.
STEP = re.compile(r"(?ms)^```sh\n(.*?)^```\n(?:```\w+\n(.*?)^```)?")

# Each step has a shell of its own, and takes over the functions and the variable of the last.
SHELL = """
set -eo pipefail
PATH=$1:$PATH
source "$0"
{command}
declare -f >"$0"
echo "job='$job'" >>"$0"
"""


class Tutorial(CommandTest):
    def start_step(self, command):
        script = SHELL.format(command=command)
        return self.start("-c", script, self.definitions, SPILLWAY.parent, program="bash")

    def test_every_step(self):
        page = (SOURCE / "docs/tutorial.md").read_text()
        self.assertIn(ALL_ROWS, page)
        steps = STEP.findall(page.replace(ALL_ROWS, FEWER_ROWS))
        self.assertEqual(len(steps), page.count("```sh"))
        self.definitions = self.write("definitions", b"")
        output = self.folder / "pages.parquet"
        for command, shown in steps:
            if command.startswith(KILL):
                # A point of progress stands in for the page's clock.
                job = self.start_step("exec " + command.removeprefix(KILL))
                job.kill_at(has_runs(work_directory(output), count=1))
                self.assertFalse(output.exists())
                self.spillway("status", output)
            else:
                printed = self.start_step(command).wait().stdout.decode()
                if shown:
                    self.assertEqual(printed, shown)
        self.assert_holds(self.folder, "events", "pages.sql", output.name)
        self.assert_holds(self.temporary)
