"""A Hadoop Streaming word count, against the pipeline that people try such jobs with."""

import heapq
import itertools
import shlex
from contextlib import ExitStack
from pathlib import Path

from model import Files, Input, Peer, Row, job_options
from peers import sort_limits

MAPPER = r"""mawk '{ for (i = 1; i <= NF; i++) print $i "\t1" }'"""
# Adding "" makes awk compare words that look like numbers as text.
REDUCER = (
    r"""mawk -F '\t' '$1 "" != word { if (NR > 1) print word "\t" sum; word = $1 ""; sum = 0 }"""
    r""" { sum += $2 } END { print word "\t" sum }'"""
)


def stream(files: Files) -> list[str]:
    return [
        "stream",
        *job_options(files),
        *("-input", str(files.input), "-output", str(files.output)),
        *("-mapper", MAPPER, "-reducer", REDUCER, "-numReduceTasks", "2"),
    ]


def pipeline(files: Files) -> list[str]:
    script = f'{MAPPER} <"$1" | sort {shlex.join(sort_limits(files))} | {REDUCER} >"$2"'
    return ["bash", "-o", "pipefail", "-c", script, "bash", str(files.input), str(files.output)]


def same_merged_lines(parts: Path, theirs: Path) -> str | None:
    """Compare sorted parts with one sorted file."""
    with ExitStack() as stack:
        ours = heapq.merge(*(stack.enter_context(part.open("rb")) for part in parts.glob("part-*")))
        pairs = itertools.zip_longest(ours, stack.enter_context(theirs.open("rb")))
        for number, (left, right) in enumerate(pairs, start=1):
            if left != right:
                return f"at line {number}"
    return None


ROWS = (
    Row(
        "stream",
        (Input("many-words", scale=0.1),),
        stream,
        (Peer("mawk, sort, mawk", "mawk", pipeline, ("-W", "version"), "mawk"),),
        target=2.2,
        output_name="output",
        compare=same_merged_lines,
    ),
)
