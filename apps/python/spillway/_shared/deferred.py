"""Puts off imports, so that a program is quick to reach its first result.

That result needs two interpreters, the driver and the fork server, and each spends most of its
start in imports. They overlap only once SparkContext() has launched the server. So the modules
that run before then import next to nothing, not even `typing` or `re`; a test holds them to it.
"""

import importlib

# What `typing` has under this name, and what checkers understand just as well.
TYPE_CHECKING = False


class DeferredModule:
    """Stands for a module of this package, and imports it when it is first used."""

    def __init__(self, name: str) -> None:
        self._name = f"spillway.{name}"

    def __getattr__(self, member: str) -> object:
        return getattr(importlib.import_module(self._name), member)
