"""PageRank, against a plain loop that holds the whole graph in memory."""

import itertools
import math
from pathlib import Path

from model import Files, Input, Peer, Row, job

ITERATIONS = "10"
LOOP = "pagerank_loop"


def loop_command(files: Files) -> list[str]:
    return [LOOP, ITERATIONS, str(files.input), str(files.output)]


def same_ranks(ours: Path, theirs: Path) -> str | None:
    """Both list the nodes in numeric order, but round their sums differently."""
    with ours.open() as left, theirs.open() as right:
        for number, lines in enumerate(itertools.zip_longest(left, right, fillvalue=""), 1):
            our_node, _, our_rank = lines[0].partition("\t")
            their_node, _, their_rank = lines[1].partition("\t")
            if our_node != their_node or not math.isclose(
                float(our_rank), float(their_rank), rel_tol=1e-8
            ):
                return f"on line {number}"
    return None


ROWS = (
    Row(
        "pagerank",
        (Input("rmat"),),
        job("pagerank", "--iterations", ITERATIONS),
        (Peer("C loop", LOOP, loop_command),),
        target=2.5,
        compare=same_ranks,
    ),
)
