"""`python -m spillway submit` and `python -m spillway shell`, which the command runs too."""

import sys

from ._command.options import parse_arguments
from ._command.shell import shell
from ._command.submit import submit
from ._shared.stand_in import stand_in_for_pyspark
from .conf import SparkConf


def main() -> int:
    invocation = parse_arguments()
    SparkConf._defaults.update(invocation.settings)
    stand_in_for_pyspark()
    return submit(invocation.script) if invocation.script else shell()


if __name__ == "__main__":
    sys.exit(main())
