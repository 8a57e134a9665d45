"""Random programs agree with plain Python, on the least memory and through kills."""

import signal
from pathlib import Path

from python_support import ScriptTest
from support import TIGHT

PROGRAM = Path(__file__).with_name("random_programs.py")
SEEDS = range(3)


class RandomPrograms(ScriptTest):
    def test_they_agree_with_the_model(self):
        kills = self.scratch / "kills"
        for seed in SEEDS:
            with self.subTest(seed=seed):
                self.write("kills/driver", b"")
                self.submit(*TIGHT, PROGRAM, seed, kills, status=-signal.SIGKILL)
                self.write("kills/worker", b"")
                stats = self.submit_with_stats(*TIGHT, PROGRAM, seed, kills)
                self.assertGreater(stats["tasks_retried"], 0)
                self.assert_nothing_left()
