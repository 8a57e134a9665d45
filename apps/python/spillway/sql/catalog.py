"""spark.catalog: the session's views. No name outlasts the session."""

from __future__ import annotations

import collections
import shutil
import weakref
from collections.abc import MutableMapping
from typing import NamedTuple

from .._frames import nodes
from .._frames.nodes import Node
from .._plans.paths import local_path
from ..errors import AnalysisException, needs_jvm
from ..storagelevel import StorageLevel

GLOBAL_PREFIX = "global_temp."


class Table(NamedTuple):
    name: str
    catalog: str | None = None
    namespace: tuple[str, ...] = ()
    description: str | None = None
    tableType: str = "TEMPORARY"
    isTemporary: bool = True


class Catalog:
    def __init__(self, first: Catalog | None = None) -> None:
        """All sessions share the global views of the `first`."""
        shared: MutableMapping[str, Node] = first._views.maps[1] if first else {}
        # By their names in lower case.
        self._views: collections.ChainMap[str, Node] = collections.ChainMap({}, shared)
        self._folders: dict[str, str | None] = {}
        self._cached: weakref.WeakSet[Node] = weakref.WeakSet()

    def _views_like(self, name: str) -> MutableMapping[str, Node]:
        own, shared = self._views.maps
        return shared if name.lower().startswith(GLOBAL_PREFIX) else own

    def _add(self, name: str, node: Node, *, replaces: bool, folder: str | None = None) -> None:
        if self.tableExists(name) and not replaces:
            raise AnalysisException(
                f"[TEMP_TABLE_OR_VIEW_ALREADY_EXISTS] there is a view {name} already"
            )
        self._views_like(name)[name.lower()] = node
        self._folders[name.lower()] = folder

    def _drop_table(self, name: str) -> None:
        """As in Spark, the files go too if saveAsTable() chose their place."""
        folder = self._folders.pop(name.lower(), None)
        if self.dropTempView(name) and folder is not None:
            shutil.rmtree(local_path(folder))

    def _find(self, name: str) -> Node:
        if not self.tableExists(name):
            raise AnalysisException(f"[TABLE_OR_VIEW_NOT_FOUND] there is no view {name}")
        return self._views[name.lower()]

    def _set_level(self, node: Node, level: StorageLevel) -> None:
        node.level = level
        self._cached.add(node)
        if not node.wants_storing:
            nodes.forget_stored(node)

    def tableExists(self, tableName: str) -> bool:
        """Whether there is a view with this name."""
        return tableName.lower() in self._views

    def listTables(self) -> list[Table]:
        """The views, apart from the global ones."""
        return [Table(name) for name in sorted(self._views) if not name.startswith(GLOBAL_PREFIX)]

    def dropTempView(self, viewName: str) -> bool:
        """Forget a view, and return whether there was one."""
        return self._views_like(viewName).pop(viewName.lower(), None) is not None

    def dropGlobalTempView(self, viewName: str) -> bool:
        """The same for a view in global_temp."""
        return self.dropTempView(GLOBAL_PREFIX + viewName)

    def cacheTable(self, tableName: str) -> None:
        """DataFrame.cache() for a view."""
        self._set_level(self._find(tableName), StorageLevel.MEMORY_AND_DISK_DESER)

    def uncacheTable(self, tableName: str) -> None:
        """DataFrame.unpersist() for a view."""
        self._set_level(self._find(tableName), StorageLevel.NONE)

    def isCached(self, tableName: str) -> bool:
        """Whether a view is cached."""
        return self._find(tableName).level != StorageLevel.NONE

    def clearCache(self) -> None:
        """Unpersist every DataFrame."""
        for node in list(self._cached):
            self._set_level(node, StorageLevel.NONE)

    def currentDatabase(self) -> str:
        """There is only "default"."""
        return "default"

    createTable = needs_jvm("A Hive catalogue: Catalog.createTable")
    listDatabases = needs_jvm("A Hive catalogue: Catalog.listDatabases")
    setCurrentDatabase = needs_jvm("A Hive catalogue: Catalog.setCurrentDatabase")
