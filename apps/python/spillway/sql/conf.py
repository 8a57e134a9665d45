"""spark.conf. Most of Spark's settings only tune it, and are just remembered."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .._shared.secrets import set_hadoop_property
from ..errors import UnsupportedError

# The settings that change results, with the values that mean what happens here.
_FIXED = {
    "spark.sql.ansi.enabled": ("true",),
    "spark.sql.caseSensitive": ("false",),
    "spark.sql.session.timeZone": ("UTC", "Etc/UTC", "GMT", "Z", "+00:00"),
    "spark.sql.timestampType": ("TIMESTAMP_LTZ",),
    "spark.sql.mapKeyDedupPolicy": ("EXCEPTION",),
    "spark.sql.parser.escapedStringLiterals": ("false",),
    "spark.sql.legacy.timeParserPolicy": ("CORRECTED", "EXCEPTION"),
    "spark.sql.legacy.sizeOfNull": ("false",),
    "spark.sql.retainGroupColumns": ("true",),
    "spark.sql.files.ignoreCorruptFiles": ("false",),
    "spark.sql.sources.default": ("parquet",),
    "spark.sql.sources.partitionColumnTypeInference.enabled": ("true",),
}
_DEFAULTS = {
    **{key: values[0] for key, values in _FIXED.items()},
    "spark.sql.warehouse.dir": "spark-warehouse",
    "spark.sql.shuffle.partitions": "200",
    "spark.sql.sources.partitionOverwriteMode": "static",
    "spark.sql.repl.eagerEval.enabled": "false",
    "spark.sql.repl.eagerEval.maxNumRows": "20",
    "spark.sql.repl.eagerEval.truncate": "20",
}
_NO_DEFAULT: Any = object()


class RuntimeConfig:
    def __init__(self, settings: Iterable[tuple[str, str]]) -> None:
        self._settings: dict[str, str] = {}
        for key, value in settings:
            self.set(key, value)

    def set(self, key: str, value: object) -> None:
        """Change a setting, unless that would ask for results that cannot be given."""
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if key in _FIXED and text.lower() not in map(str.lower, _FIXED[key]):
            raise UnsupportedError(f"{key} cannot be {text}; it is always {_FIXED[key][0]}")
        self._settings[key] = text
        set_hadoop_property(key.removeprefix("spark.hadoop."), text)

    def get(self, key: str, default: Any = _NO_DEFAULT) -> Any:
        """Return a setting as a string."""
        if key not in self._settings and default is not _NO_DEFAULT:
            return default
        return self._settings[key] if key in self._settings else _DEFAULTS[key]

    def unset(self, key: str) -> None:
        """Go back to the default."""
        self._settings.pop(key, None)

    @property
    def getAll(self) -> dict[str, str]:
        return dict(self._settings)

    def isModifiable(self, key: str) -> bool:
        """Whether set() is the way to change it."""
        return key.startswith("spark.sql.") and key not in _FIXED
