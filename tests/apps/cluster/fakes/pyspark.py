"""Enough of PySpark for the bridge. Tasks run in the driver, on as many cores as there are.

FAKE_SPARK names a folder. Its conf.json is the user's configuration, and the context writes
context.json and most_tasks there.
"""

import json
import os
import threading
from pathlib import Path
from types import SimpleNamespace

HOME = Path(os.environ["FAKE_SPARK"])

# As in PySpark, the user's configuration is unknown until the JVM has started.
jvm = {}


def start_jvm():
    if not jvm:
        jvm.update(json.loads((HOME / "conf.json").read_text()), started="true")


class SparkConf:
    def __init__(self):
        self.settings = dict(jvm)

    def get(self, name, default=None):
        return self.settings.get(name, default)

    def setAll(self, pairs):
        self.settings.update(pairs)
        return self

    def setIfMissing(self, name, value):
        self.settings.setdefault(name, value)
        return self


class SparkContext:
    """Has one executor with one core."""

    defaultParallelism = 1

    @staticmethod
    def setSystemProperty(name, value):
        start_jvm()
        jvm[name] = value

    def __init__(self, master, name, conf):
        start_jvm()
        conf.settings = jvm | conf.settings
        self.conf = conf
        (HOME / "context.json").write_text(json.dumps(conf.settings))
        tracker = SimpleNamespace(getExecutorInfos=lambda: ["driver", "executor"])
        self._jsc = SimpleNamespace(sc=lambda: SimpleNamespace(statusTracker=lambda: tracker))
        self.core = threading.Lock()
        self.counting = threading.Lock()
        self.tasks = self.most_tasks = 0

    def getConf(self):
        return self.conf

    def setJobGroup(self, *arguments, **options):
        pass

    def cancelJobGroup(self, group):
        pass

    def parallelize(self, items, slices):
        def mapped(function):
            return SimpleNamespace(collect=lambda: [self.run(function, item) for item in items])

        return SimpleNamespace(map=mapped)

    def count_tasks(self, change):
        with self.counting:
            self.tasks += change
            if self.tasks > self.most_tasks:
                self.most_tasks = self.tasks
                (HOME / "most_tasks").write_text(str(self.tasks))

    def run(self, function, item):
        self.count_tasks(+1)
        try:
            with self.core:
                return function(item)
        finally:
            self.count_tasks(-1)
