"""Makes `import pyspark` find this package, even where PySpark is installed."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

# The release of PySpark whose behaviour this package follows.
SPARK_VERSION = "4.1.2"


class _Importer:
    """Gives `pyspark.NAME` the public module `spillway.NAME`."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        if package != "pyspark" or module not in ("", "version", *sys.modules["spillway"]._MODULES):
            return None
        return ModuleSpec(name, self, is_package=not module)  # type: ignore[arg-type]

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
        else:
            # An import returns whatever the loader leaves in sys.modules.
            sys.modules[name] = importlib.import_module(name.replace("pyspark", "spillway"))
        if name == "pyspark.sql":
            sys.modules["pyspark.sql.session"] = sys.modules[name]


_IMPORTER = _Importer()


def stands_in_for_pyspark() -> bool:
    return _IMPORTER in sys.meta_path


def stand_in_for_pyspark() -> None:
    if not stands_in_for_pyspark():
        sys.meta_path.insert(0, _IMPORTER)
