import subprocess
import sys

import pytest

import vegraph as vg
from vegraph.base import clock, units
from vegraph.base.labels import Labels, Numbered
from vegraph.base.machine import memory_limit
from vegraph.base.table import Table


def test_import_and_help_load_no_heavy_library():
    code = (
        "import sys, vegraph, vegraph.cli.app as cli; cli.build([])(['--help'], standalone_mode=False);"
        "print(sorted({'numba', 'matplotlib', 'pandas'} & set(sys.modules)))"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "compare" in printed and printed.endswith("[]\n")


def test_every_public_name_resolves():
    assert all(callable(getattr(vg, name)) for name in vg.__all__ if name != "view")
    assert all(callable(getattr(vg.view, name)) for name in vg.view.__all__)


def test_the_clock_stands_still_while_paused():
    with clock.paused(), clock.paused():
        readings = {clock.now() for _ in range(1000)}
    assert len(readings) == 1 and clock.now() >= min(readings)


@pytest.mark.parametrize(
    ("size", "expected"), [("4GiB", 2**32), ("1.5 mb", 1_500_000), (4096, 4096), (1e9, 10**9)]
)
def test_memory_sizes(size, expected):
    assert memory_limit(size) == expected


def test_labels_are_found_by_value_or_by_spelling():
    assert [Labels([1, "1", 2]).find(name) for name in (1, "1", "2", 3)] == [0, 1, 2, None]
    assert [Numbered(3, first=1).find(name) for name in ("1", 3, "03", "0", "x")] == [0, 2, None, None, None]


def test_cells_stay_text_in_every_format():
    table = Table(["name"], [["<b>a|$_\x1b[31m"]])
    assert "\x1b" not in table.to_text() and "<b>" not in table.to_html()
    assert r"\<b\>a\|\$\_" in table.to_markdown()
    assert r"\textless{}b\textgreater{}a\textbar{}\$\_" in table.to_latex()


def test_counts_of_any_size_are_short():
    assert [units.count(1234), units.count(9_999 * 10**9), units.count(None, 10_000)] == [
        "1,234",
        "1.00e13",
        "2.00e3010",
    ]
