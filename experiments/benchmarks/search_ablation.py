"""What each part of `search` is worth: its cost without that part, over its cost with all of them.

Each cost is the mean of two runs that are limited by effort, so the table repeats on any machine. Its first
row changes only the seeds, and so shows the noise.
The PACE graphs stand for large real ones, which no generator here resembles.
"""

import multiprocessing
import re
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import graphs
import harness
import networkx as nx

import vegraph as vg

PARTS = (
    *("min-fill", "min-degree", "densest", "cardinality", "layers", "spectral", "dissection", "flows"),
    *("reductions", "peeling", "rebuilding", "annealing", "polishing", "crossing", "mending"),
)
OBJECTIVES = {
    "width": attrgetter("width"),
    "table-size": attrgetter("table_size"),
    "fill": attrgetter("fill_edges"),
}
LEAST_GAIN = 0.01


class Case(NamedTuple):
    model: vg.Graph | vg.Network
    effort: int
    objective: str = "width"


@cache
def cases(data: Path) -> dict[str, Case]:
    def pace(name: str) -> vg.Graph:
        return vg.load(data / "pace-heuristic" / f"{name}.gr.xz")

    return {
        "Promedas_13": Case(vg.load(data / "uai2014-wide" / "Promedas_13.uai.xz"), 500),
        "Promedas_65": Case(vg.load(data / "uai2014-wide" / "Promedas_65.uai.xz"), 1500),
        "grid-70x90": Case(graphs.shuffled(nx.grid_2d_graph(70, 90)), 200),
        "circuit": Case(graphs.unrolled_circuit(70, 300, 25), 400),
        "he119": Case(pace("he119"), 500),
        "he143": Case(pace("he143"), 100),
        "he155": Case(pace("he155"), 800),
        "he161": Case(pace("he161"), 4500),
        "munin, table size": Case(vg.load(data / "bnlearn" / "munin.bif.gz"), 100, "table-size"),
        "grid-90x130, fill": Case(graphs.shuffled(nx.grid_2d_graph(90, 130)), 500, "fill"),
        "delaunay-15000, fill": Case(graphs.mesh(15_000), 2000, "fill"),
    }


def cost(data: Path, without: tuple[str, ...], seeds: range, name: str) -> float:
    model, effort, objective = cases(data)[name]
    order = partial(
        vg.order, model, vg.search_without(*without), objective=objective, effort=effort, threads=1
    )
    costs = [OBJECTIVES[objective](order(seed=seed)) for seed in seeds]
    return sum(costs) / len(costs)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--parts", nargs="+", default=PARTS, choices=PARTS)
    arguments = parser.parse_args()
    is_whole = not arguments.only and arguments.parts == PARTS
    report = harness.Report("search_ablation", save=arguments.save or is_whole)
    names = [name for name in cases(arguments.data) if re.search(arguments.only, name)]
    with multiprocessing.Pool() as pool:
        whole = pool.map(partial(cost, arguments.data, (), range(2)), names, 1)

        def add(label: str, without: tuple[str, ...], seeds: range) -> dict[str, float]:
            found = pool.map(partial(cost, arguments.data, without, seeds), names, 1)
            ratios = {name: each / base for name, each, base in zip(names, found, whole, strict=True)}
            report.add(without=label, mean=harness.geometric_mean(ratios.values()), **ratios)
            return ratios

        noise = add("nothing; other seeds", (), range(2, 4))
        for part in arguments.parts:
            ratios = add(part, (part,), range(2))
            gaining = [name for name in names if ratios[name] - 1 > max(abs(noise[name] - 1), LEAST_GAIN)]
            print(f"  {part} gains more than the noise on: {', '.join(gaining) or 'nothing'}")


if __name__ == "__main__":
    main()
