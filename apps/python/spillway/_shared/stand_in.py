"""Makes `import pyspark` find this package, even where PySpark is installed."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

from ..errors import refusal

# The release of PySpark whose behaviour this package follows.
SPARK_VERSION = "4.1.2"


# These can be imported, as scripts often do at their top, but whatever is in them refuses.
_ABSENT_PACKAGES = {
    "pyspark.ml": "MLlib",
    "pyspark.mllib": "MLlib",
    "pyspark.pandas": "The pandas API",
    "pyspark.sql.streaming": "Streaming",
    "pyspark.streaming": "Streaming",
}


def _absent_part(name: str) -> str | None:
    parts = (
        part for package, part in _ABSENT_PACKAGES.items() if f"{name}.".startswith(f"{package}.")
    )
    return next(parts, None)


class _Refusing(type):
    """The type of a class that stands for any member of an absent module."""

    def __call__(cls, *arguments: object, **options: object) -> None:
        raise refusal(cls.__name__)

    def __getattr__(cls, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        raise refusal(cls.__name__)


def _absent_member(module: str, name: str) -> type:
    if name.startswith("_"):
        raise AttributeError(name)
    return _Refusing(f"{_absent_part(module)}: {module}.{name}", (), {})


def _is_ours(name: str) -> bool:
    package, _, module = name.replace("pyspark", "spillway", 1).rpartition(".")
    return module in getattr(sys.modules.get(package), "_MODULES", ())


class _Importer:
    """Gives `pyspark.NAME` the public module `spillway.NAME`."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "pyspark":
            return None
        is_package = name == "pyspark" or _absent_part(name) is not None
        if not (is_package or name == "pyspark.version" or _is_ours(name)):
            return None
        return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Ask for an empty module."""

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        ours = sys.modules["spillway"]
        if name == "pyspark":
            vars(module).update(
                __version__=SPARK_VERSION, __all__=ours.__all__, __getattr__=ours.__getattr__
            )
        elif name == "pyspark.version":
            vars(module).update(__version__=SPARK_VERSION)
        elif _absent_part(name):
            vars(module).update(__getattr__=lambda member: _absent_member(name, member))
        else:
            # An import returns whatever the loader leaves in sys.modules.
            sys.modules[name] = importlib.import_module(name.replace("pyspark", "spillway"))


_IMPORTER = _Importer()


def stands_in_for_pyspark() -> bool:
    return _IMPORTER in sys.meta_path


def stand_in_for_pyspark() -> None:
    if not stands_in_for_pyspark():
        sys.meta_path.insert(0, _IMPORTER)
