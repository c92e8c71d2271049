"""What the benchmark scripts share: arguments, timing, and a report that prints rows as they come."""

import argparse
import csv
import statistics
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

ROOT = Path(__file__).parents[2]
geometric_mean = statistics.geometric_mean


def parser(description: str | None) -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(description=description)
    shared.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data", help="the instances")
    shared.add_argument("--only", default="", help="run the instances whose name matches this pattern")
    return shared


def expected(folder: Path) -> list[dict[str, str]]:
    with (folder / "expected.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = perf_counter()
    result = work()
    return perf_counter() - started, result


def median_seconds(work: Callable[[], Any], budget: float = 0.5, most: int = 15) -> float:
    """The median of as many runs as fit the budget, and at least one."""
    times = [timed(work)[0]]
    while len(times) < most and sum(times) < budget:
        times.append(timed(work)[0])
    return statistics.median(times)


class Report:
    """Rows for results/benchmarks/NAME.csv. A partial run is printed and not saved."""

    def __init__(self, name: str, save: bool = True) -> None:
        self.path = ROOT / "results" / "benchmarks" / f"{name}.csv" if save else None
        self.rows: list[dict[str, Any]] = []

    def add(self, **row: Any) -> None:
        self.rows.append(row)
        print("  ".join(f"{key}={_short(value)}" for key, value in row.items()), flush=True)
        if self.path:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("w", newline="") as file:
                writer = csv.DictWriter(file, list(self.rows[0]), lineterminator="\n")
                writer.writeheader()
                writer.writerows({key: _short(value) for key, value in each.items()} for each in self.rows)

    def column(self, key: str) -> list[Any]:
        return [row[key] for row in self.rows if row[key] is not None]


def _short(value: Any) -> Any:
    return f"{value:.4g}" if isinstance(value, float) else value
