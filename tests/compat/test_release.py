"""What release 148a436 exported is still exported, and the jobs that it left behind finish.

Both work directories are of `spillway COMMAND input.txt -o out.txt`. The word count was killed
after its map, and the sort with its output staged.
"""

import shutil
from pathlib import Path

from support import SPILLWAY, CommandTest, count_table, count_words, joined, run_tool

RELEASE = Path(__file__).with_name("148a436")
LINES = [b"w%03d" % (number * 7919 % 1000) for number in range(3000)]


class ReleaseTest(CommandTest):
    def test_every_symbol_is_still_exported_under_its_version(self):
        library = SPILLWAY.with_name(".libs") / "libspillway.so"
        listing = run_tool("nm", "--dynamic", "--defined-only", "--just-symbols", library)
        released = set((RELEASE / "symbols.txt").read_bytes().split())
        self.assertEqual(released - set(listing.split()), set())

    def test_abbreviations_keep_their_meaning_beside_later_options(self):
        table = self.write("table.csv", b"k\na\nb\na\n")
        short = ("--com", "off", "--compres=off", "--skip", "0", "--work-", self.temporary)
        outcome = self.spillway(
            "groupby", "--b", "k", "--a", "count", "--e", "utf-8", *short, table
        )
        self.assertEqual(outcome.stdout, b"k,count\na,2\nb,1\n")

    def finish(self, command):
        (self.folder / "input.txt").write_bytes(joined(LINES))
        work = self.folder / "out.txt.spillway"
        shutil.copytree(RELEASE / f"killed-{command}", work, copy_function=shutil.copyfile)
        work.chmod(0o700)
        self.assertIn("interrupted", self.spillway("status", "out.txt").stdout.decode())

        outcome = self.spillway(command, "input.txt", "-o", "out.txt")
        self.assertRegex(outcome.stderr, "resuming|redoing")
        self.assertNotIn("damaged", outcome.stderr)
        self.assertFalse(work.exists())
        return (self.folder / "out.txt").read_bytes()

    def test_killed_word_count_finishes(self):
        self.assertEqual(self.finish("wordcount"), count_table(count_words(joined(LINES))))

    def test_killed_sort_finishes(self):
        self.assertEqual(self.finish("sort"), joined(sorted(LINES)))
