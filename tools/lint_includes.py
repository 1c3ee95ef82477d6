"""Checks that includes point one way between the folders of src/, and that private headers stay in their folder."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# What each top folder may use beside itself. Each names only those above it.
USES = {
    "base": "",
    "cel": "base",
    "json": "base",
    "model": "base cel",
    "sched": "base cel model",
    "api": "base cel json model",
    "kube": "base json",
    "sim": "base cel json model sched api",
    "report": "base cel json model sched sim",
    "live": "base cel json model sched api kube report",
    "cli": "base cel json model sched api kube sim report live",
}
# Within a top folder, each may use those before it. The top folder's own files stand at the dot.
ORDERS = {
    "model": ". index",
    "sched": "rules place request quota usage estimates holds attempt calendar preempt lifecycle pending scale_up core",
    "api": "syntax decode encode dialects .",
    "live": ". check",
}
# A header of this name is private to its folder, and so is any header that includes it.
PRIVATE = "internal.h"
INCLUDE = re.compile(r'^\s*#\s*include\s*(?:"([^"]+)"|<([^>]+)>)', re.MULTILINE)


def place_of(path: PurePosixPath) -> tuple[str, int] | None:
    """The top folder of a file under src/ and its folder's place in that, or None if the tables lack it."""
    top, *below = path.parent.parts or [""]
    order = ORDERS.get(top, ".").split()
    folder = "/".join(below) or "."
    return (top, order.index(folder)) if top in USES and folder in order else None


def may_include(source: PurePosixPath, header: PurePosixPath) -> bool:
    own, other = place_of(source), place_of(header)
    if not own or not other:
        return False
    return other[1] <= own[1] if own[0] == other[0] else other[0] in USES[own[0]].split()


def read_includes(root: Path, folder: str) -> dict[PurePosixPath, list[PurePosixPath]]:
    """By file, from `folder` down. Angle brackets count where they name a file of ours."""
    return {
        PurePosixPath(path.relative_to(root / folder)): [
            PurePosixPath(quoted or angled)
            for quoted, angled in INCLUDE.findall(path.read_text())
            if quoted or (root / "src" / angled).is_file()
        ]
        for path in sorted((root / folder).rglob("*"))
        if path.suffix in {".c", ".h", ".cpp"}
    }


def find_private(sources: dict[PurePosixPath, list[PurePosixPath]]) -> set[PurePosixPath]:
    private = {path for path in sources if path.name == PRIVATE}
    while more := {path for path in sources.keys() - private if private.intersection(sources[path])}:
        private |= more
    return private


def find_faults(root: Path) -> Iterator[str]:
    sources = read_includes(root, "src")
    private = find_private(sources)
    for source, headers in sources.items():
        if not place_of(source):
            yield f"src/{source}: its folder has no place in tools/lint_includes.py"
            continue
        for header in headers:
            if not may_include(source, header):
                yield f"src/{source}: may not include {header}"
            elif header in private and header.parent != source.parent:
                yield f"src/{source}: {header} is private to its folder"
    for folder in "tests", "bench":
        for source, headers in read_includes(root, folder).items():
            yield from (f"{folder}/{source}: {each} is private to its folder" for each in headers if each in private)


def main() -> None:
    faults = list(find_faults(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent))
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
