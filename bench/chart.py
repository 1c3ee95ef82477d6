"""Small bar charts side by side, as SVG. Every axis starts at zero."""

from collections.abc import Iterator, Mapping
from html import escape

from report import number

COLUMNS = 2
MARGIN = 20
PANEL_WIDTH, PANEL_HEIGHT = 420, 130
LABEL_WIDTH, LONGEST_BAR = 110, 240
ROW_HEIGHT, BAR_HEIGHT = 28, 20
STYLE = """
text { font: 14px system-ui, sans-serif; fill: #1f2328 }
.title { font-weight: 600 } .paper { fill: #fff } .bar { fill: #afb8c1 } .ours { fill: #0969da }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .paper { fill: #0d1117 } .bar { fill: #57606a } .ours { fill: #4493f8 }
}
"""


def _panel(title: str, values: Mapping[str, float], ours: str) -> Iterator[str]:
    yield f'<text class="title" y="14">{escape(title)}</text>'
    for row, (name, value) in enumerate(values.items(), start=1):
        top, length = row * ROW_HEIGHT, max(1, round(LONGEST_BAR * value / max(values.values())))
        style = "ours" if name == ours else "bar"
        yield f'<text y="{top + 15}">{escape(name)}</text>'
        yield f'<rect class="{style}" x="{LABEL_WIDTH}" y="{top}" width="{length}" height="{BAR_HEIGHT}"/>'
        yield f'<text x="{LABEL_WIDTH + length + 6}" y="{top + 15}">{number(value)}</text>'


def bar_charts(panels: Mapping[str, Mapping[str, float]], ours: str) -> str:
    """A panel for each title, and in it a bar for each name. The bars named `ours` stand out."""
    width, height = MARGIN + COLUMNS * PANEL_WIDTH, MARGIN + -(-len(panels) // COLUMNS) * PANEL_HEIGHT
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">',
        f"<style>{STYLE}</style>",
        '<rect class="paper" width="100%" height="100%"/>',
    ]
    for index, (title, values) in enumerate(panels.items()):
        row, column = divmod(index, COLUMNS)
        corner = f"{MARGIN + column * PANEL_WIDTH} {MARGIN + row * PANEL_HEIGHT}"
        lines += [f'<g transform="translate({corner})">', *_panel(title, values, ours), "</g>"]
    return "\n".join([*lines, "</svg>\n"])
