"""The check of includes must be able to say no."""

import subprocess
import sys
from pathlib import Path

import pytest

import lint_includes

SOUND = {
    "src/sched/core/internal.h": '#include "sched/holds/hold.h"',
    "src/sched/core/wording.h": '#include "sched/core/internal.h"',
    "src/sched/core/view.h": '#include "model/pod.h"\n#include <glib.h>',
    "src/sched/holds/hold.h": '#include "sched/quota/quota.h"',
    "src/report/status.c": '#include "sched/core/view.h"',
}


def lint(root: Path, files: dict[str, str]) -> subprocess.CompletedProcess[str]:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return subprocess.run([sys.executable, lint_includes.__file__, root], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("file", "include", "fault"),
    [
        ("src/model/pod.c", '"sched/core/view.h"', "may not include sched/core/view.h"),
        ("src/sched/quota/rank.c", '"sched/holds/hold.h"', "may not include sched/holds/hold.h"),
        ("src/sched/quota/rank.c", "<sched/holds/hold.h>", "may not include sched/holds/hold.h"),
        ("src/sched/quota/rank.c", '"../holds/hold.h"', "may not include ../holds/hold.h"),
        ("src/sched/core/core.c", '"json/json.h"', "may not include json/json.h"),
        ("src/api/decode/pod.c", '"api/kinds.h"', "may not include api/kinds.h"),
        ("src/report/plan.c", '"sched/core/internal.h"', "is private"),
        ("src/report/plan.c", '"sched/core/wording.h"', "is private"),
        ("tests/unit/test_core.c", '"sched/core/internal.h"', "is private"),
        ("src/sched/new/thing.c", '"model/pod.h"', "has no place"),
    ],
)
def test_a_wrong_include_fails_the_check(tmp_path: Path, file: str, include: str, fault: str) -> None:
    assert lint(tmp_path, SOUND).returncode == 0
    result = lint(tmp_path, {file: f"#include {include}"})
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert line.startswith(file)
    assert fault in line


def test_the_table_of_top_folders_has_no_cycle() -> None:
    folders = list(lint_includes.USES)
    for at, folder in enumerate(folders):
        assert set(lint_includes.USES[folder].split()) <= set(folders[:at])
