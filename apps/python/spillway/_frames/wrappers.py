"""Makes a Python function of each function in the engine's table. See signatures.py."""

import ast
import functools
import inspect
import itertools
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from .. import _native
from ..sql.column import Column
from . import terms
from .signatures import HIDDEN, SIGNATURES
from .terms import Term, call, form

_PARAMETER = re.compile(r"(\*?)(\w+)(!?)(?:(\?)|([=~])('[^']*'|\S+))?")
_USUAL = "col? *others"
_variables = itertools.count()


class _Parameter(NamedTuple):
    repeats: str
    name: str
    takes_literals: str
    is_optional: str
    default_mark: str
    default: str

    def declared(self) -> inspect.Parameter:
        if self.repeats:
            return inspect.Parameter(self.name, inspect.Parameter.VAR_POSITIONAL)
        default = None if self.is_optional else inspect.Parameter.empty
        default = ast.literal_eval(self.default) if self.default else default
        return inspect.Parameter(
            self.name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=default
        )

    def term(self, value: Any) -> Term:
        if callable(value):
            return _lambda(value)
        return terms.value_term(value) if self.takes_literals else terms.named_term(value)


def _lambda(function: Callable[..., Column]) -> Term:
    """The parts are the body, and then the names of its variables."""
    parameters = inspect.signature(function).parameters
    variables = [Term("name", f"{name}_{next(_variables)}") for name in parameters]
    return form("lambda", terms.value_term(function(*map(Column, variables))), *variables)


@functools.cache
def _summaries() -> dict[str, str]:
    """By each of the engine's names."""
    summaries: dict[str, str] = {}
    for names, signature, summary in _native.sql_functions():
        for name in names.split():
            summaries[name] = f"{summaries.get(name, '')}{name}({signature})\n    {summary}\n"
    # Operators have no line in the engine's manual.
    return dict.fromkeys(("~", "negative"), "An operator.") | summaries


def _parts_of(name: str) -> tuple[str, str, str]:
    """Return the parameters, the engine's name and the title."""
    rest, _, title = SIGNATURES.get(name, "").partition("| ")
    parameters, _, target = rest.partition("-> ")
    return parameters.strip() or _USUAL, target.strip() or name, title


@functools.cache
def names() -> frozenset[str]:
    every = {*_summaries(), *SIGNATURES} - HIDDEN
    return frozenset(n for n in every if n.isidentifier() and _parts_of(n)[1] in _summaries())


def wrapper(name: str) -> Callable[..., Column]:
    text, target, title = _parts_of(name)
    parameters = list(itertools.starmap(_Parameter, _PARAMETER.findall(text)))
    signature = inspect.Signature([parameter.declared() for parameter in parameters])

    def function(*positional: Any, **named: Any) -> Column:
        given = signature.bind(*positional, **named)
        given.apply_defaults()
        arguments: list[Term] = []
        left_out = ""
        for parameter, value in zip(parameters, given.arguments.values()):
            if parameter.repeats:
                is_declared = text != _USUAL
                arguments += map(parameter.term, terms.flattened(value) if is_declared else value)
            elif parameter.default_mark == "~" and repr(value) == parameter.default:
                left_out += f", {parameter.default.lower()}"
            elif value is not None or not parameter.is_optional or given.arguments.get("others"):
                arguments.append(parameter.term(value))
        term = call(target, *arguments)
        if title or left_out or target != name:
            pattern = title or f"{name}({{0*}}{left_out})"
            term = terms.titled(term, pattern if arguments else pattern.replace("{0*}", ""))
        return Column(term)

    function.__name__ = function.__qualname__ = name
    function.__module__ = "spillway.sql.functions"
    function.__doc__ = _summaries()[target]
    vars(function)["__signature__"] = signature
    return function
