"""Where older programs look for the exceptions of DataFrames."""

from ..errors import AnalysisException, IllegalArgumentException, ParseException, PythonException

__all__ = ["AnalysisException", "IllegalArgumentException", "ParseException", "PythonException"]
