"""Objects of libraries that a worker must not get a copy of, because it has its own."""

import sys

# A copy of a hidden generator, which `from random import random` leads to, would give every task
# the same numbers. The markers of dataclasses are compared by identity.
_SINGLETONS = {
    "random": ("_inst",),
    "numpy.random.mtrand": ("_rand",),
    "dataclasses": ("MISSING", "_FIELD", "_FIELD_CLASSVAR", "_FIELD_INITVAR"),
}


def singletons() -> dict[int, tuple[str, str]]:
    """Map the id() of each to its module and its name there."""
    return {
        id(getattr(sys.modules[module], name)): (module, name)
        for module, names in _SINGLETONS.items()
        for name in names
        if hasattr(sys.modules.get(module), name)
    }
