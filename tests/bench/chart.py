"""The benchmark's ratios as a bar chart."""

from html import escape

from report import Outcome

WIDTH = 760
BAR_LEFT = 150
LONGEST_BAR = 400
ROW_HEIGHT = 24
HEADING_HEIGHT = 40


def label(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(text)}</text>'


def ratio_chart(outcomes: list[Outcome]) -> str:
    bars = [(ratio, outcome) for outcome in outcomes if (ratio := outcome.ratio()) is not None]
    bars.sort(key=lambda bar: bar[0], reverse=True)
    unit = LONGEST_BAR / max([1, *(ratio for ratio, _ in bars)])
    height = HEADING_HEIGHT + ROW_HEIGHT * len(bars) + 8

    shapes = [
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        label(BAR_LEFT, 24, "The fastest peer's wall time over spillway's; the line is a tie"),
    ]
    for index, (ratio, outcome) in enumerate(bars):
        top = HEADING_HEIGHT + ROW_HEIGHT * index
        length = ratio * unit
        shapes += [
            label(BAR_LEFT - 8, top + 14, outcome.row.name, "end"),
            f'<rect x="{BAR_LEFT}" y="{top}" width="{length:.0f}" height="18" fill="#4c86c6"/>',
            label(BAR_LEFT + length + 8, top + 14, f"{ratio:.1f}x  {outcome.fastest_peer()}"),
        ]
    tie = f"M{BAR_LEFT + unit:.0f} {HEADING_HEIGHT - 4}V{height - 10}"
    shapes.append(f'<path d="{tie}" stroke="black" stroke-dasharray="3"/>')
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        'font-family="sans-serif" font-size="13">'
    )
    return "\n".join([head, *shapes, "</svg>\n"])
