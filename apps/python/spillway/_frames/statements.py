"""spark.sql(): queries go to the engine, and the few statements about the session end here."""

import datetime
import decimal
import re
import string
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._driver.engine import Engine
from ..errors import AnalysisException, refusal
from ..sql.catalog import Catalog
from ..sql.conf import RuntimeConfig
from ..sql.types import _as_struct
from . import hosted, nodes, relations, terms
from .codec import instant
from .nodes import Node
from .notation import quoted
from .scope import with_functions
from .terms import Term, form

_COMMENTS = r"(?:\s|--[^\n]*|/\*.*?\*/)*"
_NAME = r"`?([\w.]+)`?"
# Strings, names and comments are matched too, so that a :name or ? inside them is left alone.
_MARKERS = re.compile(
    r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|--[^\n]*|/\*.*?\*/|::|(?<![\w`]):([A-Za-z_]\w*)|(\?)""",
    re.DOTALL,
)


def sql_text(value: Any) -> str:
    """A literal of SQL for a value of Python's."""
    match value:
        case None | bool():
            return "NULL" if value is None else str(value)
        case str():
            return (
                "'" + value.replace("\\", "\\\\").replace("'", "\\'").replace("\0", "\\u0000") + "'"
            )
        case int():
            return f"({value})"
        case float():
            return f"double('{value}')"
        case decimal.Decimal():
            return f"({value:f}BD)"
        case datetime.datetime():
            return f"timestamp_micros({instant(value)}L)"
        case datetime.date():
            return f"DATE '{value}'"
        case bytes():
            return f"X'{value.hex()}'"
    raise TypeError(f"a {type(value).__name__} cannot be a parameter of a query")


def with_parameters(text: str, values: Mapping[str, Any] | Sequence[Any]) -> str:
    """Put literals in the place of :name or ?."""
    waiting = iter(values)

    def replace(marker: re.Match[str]) -> str:
        try:
            if marker[1] and isinstance(values, Mapping):
                return sql_text(values[marker[1]])
            if marker[2] and not isinstance(values, Mapping):
                return sql_text(next(waiting))
        except (KeyError, StopIteration):
            raise AnalysisException(f"the parameter {marker[0]} has no value") from None
        return marker[0]

    return _MARKERS.sub(replace, text)


class Formatter(string.Formatter):
    """For {name} in a query. A DataFrame becomes a view that only this query sees."""

    def __init__(self) -> None:
        self.views: dict[str, Node] = {}

    def format_field(self, value: Any, format_spec: str) -> str:
        node = vars(value).get("_node") if hasattr(value, "__dict__") else None
        if isinstance(node, Node):
            self.views[f"_frame_{node.serial}"] = node
            return f"_frame_{node.serial}"
        if isinstance(term := getattr(value, "_term", None), Term):
            return quoted(terms.sketch(term))
        if isinstance(value, list | tuple):
            return f"({', '.join(map(sql_text, value))})"
        return sql_text(value)


class Statements:
    def __init__(self, engine: Engine, catalog: Catalog, conf: RuntimeConfig) -> None:
        self._engine = engine
        self._catalog = catalog
        self._conf = conf

    def _result(self, columns: str, rows: Any) -> Node:
        return hosted.of_rows(self._engine, rows, _as_struct(columns))

    def _nothing(self) -> Node:
        return self._result("result string", [])

    def _query(self, text: str, own_views: Mapping[str, Node]) -> Node:
        """A query keeps the views as they are now, whatever their names come to mean."""
        lowered = text.lower().replace("`", "")
        views = [
            form("as", relations.visible(node), subject=name)
            for name, node in {**self._catalog._views, **own_views}.items()
            if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", lowered)
        ]
        query = with_functions(form("query", *views, subject=text), self._engine.sql_functions)
        return relations.relation(self._engine, query)

    def _create_view(self, replaces: str, is_global: str, name: str, query: str) -> Node:
        name = f"global_temp.{name}" if is_global else name
        self._catalog._add(name, self._query(query, {}), replaces=bool(replaces))
        return self._nothing()

    def _drop_view(self, kind: str, is_forgiving: str, name: str) -> Node:
        if not is_forgiving:
            self._catalog._find(name)
        (self._catalog.dropTempView if kind.lower() == "view" else self._catalog._drop_table)(name)
        return self._nothing()

    def _show_tables(self) -> Node:
        rows = [("", table.name, True) for table in self._catalog.listTables()]
        return self._result("namespace string, tableName string, isTemporary boolean", rows)

    def _describe(self, name: str) -> Node:
        rows = [(f.name, f.dataType.simpleString(), None) for f in self._catalog._find(name).schema]
        return self._result("col_name string, data_type string, comment string", rows)

    def _explain(self, query: str) -> Node:
        return self._result("plan string", [(nodes.explanation(self._query(query, {})),)])

    def _set(self, key: str, value: str) -> Node:
        self._conf.set(key, value)
        return self._result("key string, value string", [(key, value)])

    def _cache(self, undoes: str, name: str) -> Node:
        (self._catalog.uncacheTable if undoes else self._catalog.cacheTable)(name)
        return self._nothing()

    def _refuse(self, verb: str) -> Node:
        raise refusal(f"A Hive catalogue: {verb.upper()}")

    def run(self, text: str, own_views: Mapping[str, Node]) -> Node:
        statements: dict[str, Callable[..., Node]] = {
            rf"create (or replace )?(global )?temp(?:orary)? view {_NAME} as\b(.*)": self._create_view,
            rf"drop (view|table) (if exists )?{_NAME}": self._drop_view,
            r"show (?:tables|views)": self._show_tables,
            rf"desc(?:ribe)? (?:table )?{_NAME}": self._describe,
            r"explain (.*)": self._explain,
            r"set ([\w.]+)\s*=\s*(.*?)": self._set,
            rf"(un)?cache (?:lazy )?table {_NAME}": self._cache,
            r"(create|insert|alter|merge|update|delete|use|show|truncate) .*": self._refuse,
        }
        # Most statements are queries, and compiling the patterns would slow a script's start.
        if not text.lstrip().lower().startswith(("select", "with")):
            for pattern, run in statements.items():
                whole = _COMMENTS + pattern.replace(" ", r"\s+") + r"[\s;]*"
                if match := re.fullmatch(whole, text, re.IGNORECASE | re.DOTALL):
                    return run(*match.groups())
        return self._query(text, own_views)
