"""What each part of `search` is worth: its cost without that part, over its cost with all of them.

Runs are limited by effort, so the table repeats on any machine. Its first row changes only the seed, and so
shows the noise. The two PACE graphs stand for large real ones, which no generator here resembles.
"""

import re
from pathlib import Path
from typing import NamedTuple

import graphs
import harness
import networkx as nx

import vegraph as vg

PARTS = (
    *("min-fill", "min-degree", "densest", "cardinality", "layers", "spectral", "dissection", "flows"),
    *("reductions", "peeling", "fringe", "rebuilding", "annealing", "polishing", "crossing", "mending"),
)


class Case(NamedTuple):
    model: vg.Graph | vg.Network
    effort: int
    objective: str = "width"

    def cost(self, *without: str, seed: int = 0) -> float:
        method = vg.search_without(*without)
        found = vg.order(
            self.model, method, objective=self.objective, effort=self.effort, seed=seed, threads=1
        )
        return found.trace[-1][1]


def cases(data: Path) -> dict[str, Case]:
    return {
        "Promedas_13": Case(vg.load(data / "uai2014-wide" / "Promedas_13.uai.xz"), 700),
        "Promedas_69": Case(vg.load(data / "uai2014-wide" / "Promedas_69.uai.xz"), 1200),
        "grid-70x90": Case(graphs.shuffled(nx.grid_2d_graph(70, 90)), 200),
        "delaunay-8000": Case(graphs.mesh(8000), 1000),
        "circuit": Case(graphs.unrolled_circuit(70, 300, 25), 600),
        "3-sat": Case(graphs.random_formula(1500, 4000), 600),
        "power-law": Case(graphs.shuffled(nx.barabasi_albert_graph(2000, 3, seed=1)), 400),
        "he161": Case(vg.load(data / "pace-heuristic" / "he161.gr.xz"), 4500),
        "he171": Case(vg.load(data / "pace-heuristic" / "he171.gr.xz"), 1000),
        "delaunay-9000, fill": Case(graphs.mesh(9000), 700, "fill"),
        "cube-18, fill": Case(graphs.shuffled(nx.grid_graph([18] * 3)), 700, "fill"),
    }


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--parts", nargs="+", default=PARTS, choices=PARTS)
    arguments = parser.parse_args()
    is_whole = not arguments.only and arguments.parts == PARTS
    report = harness.Report("search_ablation", save=arguments.save or is_whole)
    chosen = {name: case for name, case in cases(arguments.data).items() if re.search(arguments.only, name)}
    whole = {name: case.cost() for name, case in chosen.items()}
    print("with every part:", whole)
    noise = {name: case.cost(seed=1) / whole[name] for name, case in chosen.items()}
    report.add(without="nothing; another seed", mean=harness.geometric_mean(noise.values()), **noise)
    idle = []
    for part in arguments.parts:
        ratios = {name: case.cost(part) / whole[name] for name, case in chosen.items()}
        report.add(without=part, mean=harness.geometric_mean(ratios.values()), **ratios)
        if all(ratios[name] - 1 <= max(abs(noise[name] - 1), 1 / whole[name]) for name in chosen):
            idle.append(part)
    print(f"parts that gain no more than the noise on any graph: {', '.join(idle) or 'none'} (target: none)")


if __name__ == "__main__":
    main()
