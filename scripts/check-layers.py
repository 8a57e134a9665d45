#!/usr/bin/env python3
"""Checks that includes run one way: check-layers.py [TOP OF THE SOURCE TREE].

A file may include from its own folder and from the layers before that folder. Folders that share
a layer are independent of each other. A module is NAME.c with NAME.h, and no chain of includes
may lead from a module back to itself.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

LIBRARY = """
    spill
    spill/net
    formats/scan
    formats/keys
    formats/compression
    formats/files
    formats/output
    formats/text
    formats/saved
    formats/json
    formats/columns
    formats/parquet
    formats/table
    formats/typed
    formats/memory
    formats/catalog
    engine/os
    engine/checkpoint
    engine/graph
    engine/plan
    engine/task
    engine/report
    engine/reuse
    engine/executor
    engine/executor/cluster
    engine/schedule
    engine/api
    engine/query/base
    engine/query/vectors
    engine/query/syntax
    engine/query/functions
    engine/query/plan
    engine/query/rewrite
    engine/query/bind
    engine/query/operators
    engine/query/stages
"""

COMMAND = """
    apps/common
    apps/sort_keys
    apps/cli
    apps/graph apps/jobs apps/logs apps/python apps/sort apps/sql apps/stream apps/tables apps/text
    apps
"""

# Each stack lists its layers from the bottom up, one to a line. Stacks share only the public
# headers in include/.
STACKS = (LIBRARY, COMMAND, "apps/python/native", "apps/examples")

# These count as part of another folder, so the two may include each other.
MERGED = {"spill/fs": "spill"}

# The one exception to the rule on circles. struct spw_env embeds the state of these modules, and
# their functions take a struct spw_env.
EMBEDDED = {("spill/env", "spill/budget"), ("spill/env", "spill/codec"), ("spill/env", "spill/io")}

ROOTS = ("spill", "formats", "engine", "apps")
INCLUDE = re.compile(r'\s*#\s*include\s*(?:"([^"]+)"|<([^>]+)>)')


class Place(NamedTuple):
    stack: int
    layer: int


class Include(NamedTuple):
    source: PurePosixPath
    line: int
    target: PurePosixPath


PLACES = {
    folder: Place(stack, layer)
    for stack, layers in enumerate(STACKS)
    for layer, folders in enumerate(layers.splitlines())
    for folder in folders.split()
}


def folder_of(file: PurePosixPath) -> str:
    return MERGED.get(str(file.parent), str(file.parent))


def source_files(top: Path) -> list[PurePosixPath]:
    found = (file for root in ROOTS for file in (top / root).rglob("*.[ch]"))
    return sorted(PurePosixPath(file.relative_to(top)) for file in found)


def includes_of(top: Path, source: PurePosixPath) -> Iterator[Include]:
    """Leaves out the system's headers and the public ones."""
    for number, line in enumerate((top / source).read_text().splitlines(), 1):
        if match := INCLUDE.match(line):
            target = PurePosixPath(match[1] or match[2])
            if match[1] or target.parts[0] in ROOTS:
                yield Include(source, number, target)


def judge(include: Include) -> str | None:
    """Returns what is wrong with an include from a known folder."""
    user, used = folder_of(include.source), folder_of(include.target)
    if used not in PLACES:
        return "name a header by its path from the top of the tree, in a known folder"
    if PLACES[used].stack != PLACES[user].stack:
        return f"{user} and {used} may share only the public headers"
    if used != user and PLACES[used].layer >= PLACES[user].layer:
        return f"{used} does not come before {user}"
    return None


def find_circles(includes: list[Include]) -> Iterator[list[str]]:
    uses: dict[str, list[str]] = {}
    for include in includes:
        user, used = str(include.source.with_suffix("")), str(include.target.with_suffix(""))
        if user == used or (user, used) in EMBEDDED:
            continue
        if used not in uses.setdefault(user, []):
            uses[user].append(used)
    while True:
        try:
            graphlib.TopologicalSorter(uses).prepare()
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
        else:
            return
        yield circle
        # Cutting this circle lets the next search find another.
        uses[circle[0]].remove(circle[1])


def find_problems(top: Path) -> Iterator[str]:
    files = source_files(top)
    if not files:
        yield f"{top}: no C sources here"
    for folder in sorted({folder_of(file) for file in files} - PLACES.keys()):
        yield f"{folder}: unknown folder; give it a layer in scripts/check-layers.py"
    allowed = []
    for file in files:
        if folder_of(file) not in PLACES:
            continue
        for include in includes_of(top, file):
            if problem := judge(include):
                yield f"{file}:{include.line}: includes {include.target}: {problem}"
            else:
                allowed.append(include)
    for circle in find_circles(allowed):
        yield "a circle of includes: " + " -> ".join(circle)


def main() -> int:
    top = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1]
    problems = list(find_problems(top))
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
