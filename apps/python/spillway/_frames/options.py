"""The options of readers and writers. One that could change the result is never ignored."""

from collections.abc import Mapping

from ..errors import IllegalArgumentException, UnsupportedError

# By enum spw_table_format.
FORMATS = {"csv": 1, "json": 3, "parquet": 4}
_SYNONYMS = {"delimiter": "sep", "charset": "encoding", "codec": "compression"}


class Options:
    def __init__(self, format: str, given: Mapping[str, object]) -> None:
        self._format = format
        self._given = {
            _SYNONYMS.get(name.lower(), name.lower()): str(value)
            for name, value in given.items()
            if value is not None
        }

    def text(self, name: str, default: str = "") -> str:
        """Each option can be taken once."""
        return self._given.pop(name.lower(), default)

    def flag(self, name: str, default: bool = False) -> bool:
        value = self.text(name, str(default)).lower()
        if value not in ("true", "false"):
            raise IllegalArgumentException(f"the option {name} must be true or false, not {value}")
        return value == "true"

    def byte(self, name: str, default: str) -> bytes:
        value = self.text(name, default).replace("\\t", "\t").encode()
        if len(value) > 1:
            raise UnsupportedError(f"the option {name} must be one byte, not {value!r}")
        return value or b"\0"

    def choice(self, name: str, *allowed: str) -> str:
        """The first is the default."""
        value = self.text(name, allowed[0]).lower()
        if value not in allowed:
            raise UnsupportedError(
                f"for {self._format}, {name} may be only {' or '.join(map(repr, allowed))}"
            )
        return value

    def ignore(self, *names: str) -> None:
        for name in names:
            self.text(name)

    def refuse_others(self) -> None:
        if self._given:
            raise UnsupportedError(
                f"for {self._format}, these options are not supported: {', '.join(self._given)}"
            )
