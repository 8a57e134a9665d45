"""scripts/check-layers.py finds each kind of include that the layers forbid."""

import sys

from support import SOURCE, CommandTest

SOUND = {
    "spill/run.h": "",
    "formats/text/reader.h": '#include "spill/run.h"',
    "engine/plan/plan.h": '#include "formats/text/reader.h"',
    "engine/plan/plan.c": '#include "engine/plan/plan.h"\n#include <stdio.h>',
    "engine/task/task.c": '#include "engine/plan/plan.h"',
    "apps/cli/command.h": "#include <spillway/job.h>",
    "apps/sort/sort.c": '#include "apps/cli/command.h"',
}


class LayersTest(CommandTest):
    def check(self, files, status):
        tree = f"tree-{len(list(self.scratch.iterdir()))}"
        for name, text in files.items():
            self.write(f"{tree}/{name}", text.encode())
        script = SOURCE / "scripts/check-layers.py"
        return self.spillway(script, self.scratch / tree, program=sys.executable, status=status)

    def test_a_sound_tree(self):
        self.assertEqual(self.check(SOUND, status=0).stderr, "")

    def test_wrong_includes(self):
        for source, header, complaint in (
            ("formats/files/x.c", '"engine/task/task.h"', "does not come before"),
            ("formats/text/x.c", '"formats/catalog/catalog.h"', "does not come before"),
            ("formats/text/x.c", "<engine/os/process.h>", "does not come before"),
            ("spill/fs/x.c", '"formats/text/reader.h"', "does not come before"),
            ("apps/cli/x.c", '"apps/sort/order.h"', "does not come before"),
            ("apps/stream/x.c", '"apps/sort/order.h"', "does not come before"),
            ("apps/sort/x.c", '"spill/run.h"', "only the public headers"),
            ("engine/api/x.c", '"apps/cli/command.h"', "only the public headers"),
            ("engine/plan/x.c", '"../task/task.h"', "from the top of the tree"),
        ):
            with self.subTest(f"{source} includes {header}"):
                outcome = self.check(SOUND | {source: f"\n#include {header}"}, status=1)
                self.assertRegex(outcome.stderr, rf"\A{source}:2: .*{complaint}.*\n\Z")

    def test_a_circle_within_a_folder(self):
        circle = {
            f"apps/sort/{user}.c": f'#include "apps/sort/{used}.h"'
            for user, used in ("ab", "bc", "ca")
        }
        said = self.check(SOUND | circle, status=1).stderr
        self.assertIn("circle", said)
        self.assertIn("apps/sort/a -> apps/sort/b", said)

    def test_an_unknown_folder(self):
        outcome = self.check(SOUND | {"engine/plan/new/x.c": ""}, status=1)
        self.assertIn("engine/plan/new: unknown folder", outcome.stderr)

    def test_no_tree(self):
        self.assertIn("no C sources", self.check({}, status=1).stderr)
