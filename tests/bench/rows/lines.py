"""Sorting by a key, dropping repeated lines and shuffling."""

from model import Files, Input, Peer, Row, job, same_lines
from peers import gnu_sort

BY_AMOUNT = ("-t,", "-k3,3n")


def awk_command(files: Files) -> list[str]:
    script = """exec mawk '!seen[$0]++' "$1" > "$2" """
    return ["sh", "-c", script, "sh", str(files.input), str(files.output)]


def shuf_command(files: Files) -> list[str]:
    return ["shuf", str(files.input), "-o", str(files.output)]


# Neither takes a limit on its memory.
AWK = Peer("mawk, unlimited", "mawk", awk_command, ("-W", "version"), version_marker="mawk")
SHUF = Peer("shuf, unlimited", "shuf", shuf_command, version_marker="GNU coreutils")

ROWS = (
    Row(
        "sort-key", (Input("payments"),), job("sort", *BY_AMOUNT), (gnu_sort(*BY_AMOUNT),), target=3
    ),
    Row("dedup", (Input("sentences"),), job("dedup"), (AWK,), target=1),
    Row("shuffle", (Input("sentences"),), job("shuffle"), (SHUF,), target=1, compare=same_lines),
)
