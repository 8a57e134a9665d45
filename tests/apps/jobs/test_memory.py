"""All of a job's processes together stay inside --memory, whatever the input.

Under a sanitizer the jobs still run and their output is checked; only the measurement is left out.
"""

import math

from support import (
    MIB,
    TIGHT,
    CommandTest,
    checksum_of_repeated_lines,
    count_table,
    count_words,
    limit_open_files,
    many_words,
    many_words_counts,
    medium_records,
    random_text,
    sorted_copy,
)


def copies_to_exceed(size, path):
    return math.ceil(size / path.stat().st_size)


class MemoryTest(CommandTest):
    def sort_copies_within(self, budget, size, *options, **start_options):
        """Sorts `size` bytes into a pipe, so that only the runs take room on the disk."""
        path = medium_records()
        copies = copies_to_exceed(size, path)
        reader, writer = self.pipe()
        cksum = self.start_tool("cksum", stdin=reader)
        outcome = self.run_within(
            budget, "sort", *[path] * copies, *options, stdout=writer, **start_options
        )
        writer.close()
        expected = checksum_of_repeated_lines(sorted_copy(path), copies)
        self.assertEqual(cksum.communicate()[0], expected)
        self.assert_spilled(outcome)
        self.assert_nothing_left()
        return outcome

    def test_sort_of_thirty_times_the_budget(self):
        self.sort_copies_within(64 * MIB, 30 * 64 * MIB, "--memory", "64M")

    def test_wordcount_of_thirty_times_the_budget(self):
        # Most of the input has few words, which keeps the test short; the rest forces spills.
        block = random_text(MIB // 4, seed=1)
        few_words = self.write("few-words", block * 64)
        copies = copies_to_exceed(30 * 64 * MIB, few_words)
        inputs = [many_words(), *[few_words] * copies, many_words()]
        counts = {word: 2 * count for word, count in many_words_counts()}
        for word, count in count_words(block):
            counts[word] = counts.get(word, 0) + count * 64 * copies

        arguments = ("wordcount", *inputs, "--memory", "64M", "-o", self.output)
        self.assert_spilled(self.run_within(64 * MIB, *arguments))
        self.assert_same(self.output, count_table(sorted(counts.items())))

    def test_more_runs_than_descriptors(self):
        limit = limit_open_files(32)
        outcome = self.sort_copies_within(32 * MIB, 720 * MIB, *TIGHT, prepare=limit)
        self.assertGreater(outcome.stats["runs_written"], 32)
        self.assertGreater(outcome.stats["merge_passes"], 0)

    def test_many_runs_need_no_merge_pass(self):
        outcome = self.sort_copies_within(32 * MIB, 1150 * MIB, *TIGHT)
        self.assertGreater(outcome.stats["runs_written"], 130)
        self.assertEqual(outcome.stats["merge_passes"], 0)

    def test_a_sort_starts_the_workers_that_its_input_repays(self):
        options = ("--memory", "1G", "--workers", 64)
        stats = self.sort_copies_within(1024 * MIB, 330 * MIB, *options).stats
        self.assertIn(stats["workers"], range(10, 14))
        self.assertLess(stats["runs_written"], 100)
        self.assertEqual(stats["merge_passes"], 0)

    def test_functions_get_all_the_workers(self):
        options = ("--memory", "256M", "--workers", 16, "-o", self.output)
        stats = self.run_within(256 * MIB, "sort", "-k1,1", medium_records(), *options).stats
        self.assertEqual((stats["workers"], stats["merge_passes"]), (16, 0))

    def test_one_key_with_twenty_million_values(self):
        path = self.write("input", b"k\n" * 20_000_000)
        self.assert_spilled(self.run_within(32 * MIB, "sort", path, "-o", self.output, *TIGHT))
        self.assert_same(self.output, path)

    def test_lines_near_the_limit_merge_in_few_passes(self):
        lines = [b"x" * (1400 * 1024) + b"%02d\n" % (number * 7 % 40) for number in range(40)]
        path = self.write("input", b"".join(lines))
        outcome = self.run_within(32 * MIB, "sort", path, "-o", self.output, *TIGHT)
        self.assertIn(outcome.stats["merge_passes"], (1, 2, 3))
        self.assert_same(self.output, b"".join(sorted(lines)))

    def test_more_files_than_descriptors(self):
        lines = [b"%04d%s\n" % (number, b"x" * 40_000) for number in range(1000)]
        for number, line in enumerate(reversed(lines)):
            self.write(f"many/{number:04}", line)
        arguments = ("sort", self.scratch / "many", "-o", self.output, *TIGHT)
        self.assert_spilled(self.run_within(32 * MIB, *arguments, prepare=limit_open_files(32)))
        self.assert_same(self.output, b"".join(lines))

    def test_workers_are_reduced_to_fit(self):
        arguments = ("wordcount", many_words(), "--memory", "32M", "--workers", 64)
        outcome = self.run_within(32 * MIB, *arguments)
        self.assert_spilled(outcome)
        self.assert_same(outcome.stdout, count_table(many_words_counts()))

    def test_piped_input(self):
        pipe = self.pipe_from(medium_records())
        outcome = self.run_within(32 * MIB, "sort", "-o", self.output, *TIGHT, stdin=pipe)
        self.assert_spilled(outcome)
        self.assert_same(self.output, sorted_copy(medium_records()))

    def test_buffer_size_of_sort_is_the_budget(self):
        for size, budget in (("1", 32 * MIB), ("40960", 40 * MIB)):
            with self.subTest(size):
                arguments = ("sort", "-S", size, medium_records(), "-o", self.output)
                self.assert_spilled(self.run_within(budget, *arguments))
                self.assert_same(self.output, sorted_copy(medium_records()))
