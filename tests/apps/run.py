"""Runs one file of tests for `make check`: run.py FILE [CLASS[.METHOD]...]."""

import sys
import unittest
from pathlib import Path

program = unittest.main(module=Path(sys.argv.pop(1)).stem, verbosity=2, exit=False)
sys.exit(0 if program.result.wasSuccessful() and program.result.testsRun > 0 else 1)
