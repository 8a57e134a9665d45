"""`status` shows running and interrupted jobs; `clean` removes the interrupted ones."""

import re

from support import (
    FAILED,
    OLD_OUTPUT,
    TIGHT,
    CommandTest,
    has_runs,
    large_records,
)


class StatusTest(CommandTest):
    def check_status(self, *path, state):
        shown = self.spillway("status", *path).stdout.decode()
        self.assertEqual(set(re.findall(r"\b(running|interrupted)\b", shown)), {state}, shown)
        percentages = re.findall(r"(\d+(?:\.\d+)?) ?%", shown)
        self.assertTrue(percentages, shown)
        self.assertLessEqual(max(map(float, percentages)), 100)

    def test_no_job(self):
        for command in ("status", "clean"):
            for path in ([], [self.output], [self.folder]):
                with self.subTest(command, path=path):
                    self.spillway(command, *path, status=FAILED)
        self.assert_nothing_left()

    def test_running_job_is_shown_and_not_cleaned(self):
        job = self.start(*self.large_sort()).pause_at(has_runs(self.work))
        for path in ([self.output], [self.work], []):
            self.check_status(*path, state="running")
        self.assert_error(self.spillway("clean", self.output, status=FAILED), "running")

        self.assertNotIn("damaged", job.proceed().wait().stderr)
        self.assert_large_sort_done()
        self.spillway("status", self.output, status=FAILED)

    def test_interrupted_job_is_shown_and_still_resumes(self):
        self.interrupt(*self.large_sort())
        for path in ([self.output], [self.output.name], [self.work], []):
            self.check_status(*path, state="interrupted")
        self.assert_resumed(self.run_job(*self.large_sort()))
        self.assert_large_sort_done()

    def test_clean_keeps_the_older_output(self):
        self.output.write_bytes(OLD_OUTPUT)
        for path in ([self.output], [self.work], []):
            with self.subTest(path=path):
                self.interrupt(*self.large_sort(), at=has_runs(self.work, 2))
                self.spillway("clean", *path)
                self.assert_same(self.output, OLD_OUTPUT)
                self.assert_only_output_left()

    def test_job_in_a_chosen_work_directory(self):
        kept = self.write("work/notes.txt", OLD_OUTPUT)
        chosen = kept.parent
        self.interrupt(*self.large_sort("--work-dir", chosen, *TIGHT), at=has_runs(chosen))
        self.check_status(chosen, state="interrupted")
        self.spillway("clean", chosen)
        self.assert_holds(chosen, kept.name)
        self.assert_nothing_left()

    def test_job_that_wrote_to_standard_output(self):
        self.interrupt("sort", large_records(), *TIGHT, at=has_runs(self.temporary))
        self.check_status(state="interrupted")
        self.spillway("clean")
        self.assert_nothing_left()

    def test_clean_spares_a_folder_that_only_has_the_name(self):
        kept = self.write("notes.spillway/thesis.tex", OLD_OUTPUT)
        self.spillway("clean", kept.parent, status=FAILED)
        self.assert_same(kept, OLD_OUTPUT)
