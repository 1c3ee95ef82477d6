"""Results as Markdown, and their place in docs/performance.md."""

import re
from collections.abc import Sequence

from sandbox.cluster import REPOSITORY

PAGE = REPOSITORY / "docs" / "performance.md"
CHART = REPOSITORY / "docs" / "images" / "performance.svg"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(title: str, rows: Sequence[Sequence[str]]) -> str:
    """The first row is the heading."""
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
    lines = (
        "| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |"
        for row in [rows[0], ["-" * width for width in widths], *rows[1:]]
    )
    return "\n".join([title, "", *lines])


def without_targets(text: str) -> str:
    """Targets are for whoever runs the benchmarks. The manual gives only the figures."""
    lines, column = [], None
    for line in text.splitlines():
        cells = line.split("|")
        names = [cell.strip() for cell in cells]
        if len(cells) == 1:
            column = None
        elif names[1] == "Target":
            continue
        elif "Target" in names:
            column = names.index("Target")
        lines.append("|".join(cell for place, cell in enumerate(cells) if place != column))
    return re.sub(r" \(target: [^)]*\)", "", "\n".join(lines))


def record(part: str, text: str) -> None:
    """Replaces what stands between the part's two markers."""
    text = without_targets(text)
    opening, closing = f"<!-- bench:{part} -->", "<!-- /bench -->"
    pattern = re.compile(f"{opening}.*?{closing}", re.DOTALL)
    page, count = pattern.subn(lambda _: f"{opening}\n{text.strip()}\n{closing}", PAGE.read_text())
    PAGE.write_text(page if count else f"{page}\n## {part.capitalize()}\n\n{opening}\n{text.strip()}\n{closing}\n")
