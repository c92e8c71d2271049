"""The larger features through Python and the command line, at three sizes that are each ten times the last.

A command's time and memory are those of its whole process, reading the model from a file included.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import NamedTuple

import graphs
import networkx as nx
import numpy as np
from cases import sampled
from harness import Report, parser, timed

import vegraph as vg

SHARES = {"small": 0.01, "tenth": 0.1, "full": 1.0}


class Job(NamedTuple):
    call: Callable[[], object]
    command: str = ""  # if there is one


def saved(spec: str, file: str = "model.uai") -> vg.Network:
    vg.save(vg.load(spec), file)
    return vg.load(file)


def mesh(points: float) -> vg.Graph:
    vg.save(graphs.mesh(round(points)), "model.gr")
    return vg.load("model.gr")


def grid(variables: float) -> vg.Network:
    return saved(f"grid:rows={round(variables**0.5)}")


def band(variables: float) -> vg.Graph:
    """Chordal, with cliques of six."""
    first = np.arange(round(variables) - 5)
    return vg.Graph.from_cliques(range(round(variables)), (first[:, None] + np.arange(6)).tolist())


def rows(share: float) -> Job:
    network = saved("random-dag:n=60,parents=2,states=2-3,seed=5", "model.bif")
    table = sampled(network, list(network.variables[::4]), round(200_000 * share), np.random.default_rng(0))
    table.to_csv("rows.csv", index=False)
    call = partial(vg.query_rows, network, table, network.variables[1], threads=1)
    return Job(call, f"query model.bif {network.variables[1]} --evidence-rows rows.csv --out answers.csv")


def noisy_or(share: float) -> Job:
    network = saved(f"diagnostic:diseases={round(2000 * share)},findings={round(8000 * share)},parents=4")
    return Job(partial(vg.marginals, network, threads=1), "query model.uai --task marginals")


def bounded(task: str, share: float) -> Job:
    call = partial(vg.query, grid(90_000 * share), task=task, algorithm="bounded", time=2, threads=1)
    return Job(call, f"query model.uai --task {task} --algorithm bounded --time 2")


def cutset(share: float) -> Job:
    call = partial(vg.cutset, grid(40_000 * share), width=10, time=2, threads=1)
    return Job(call, "cutset model.uai --width 10 --time 2")


def fill(share: float) -> Job:
    call = partial(vg.order, mesh(200_000 * share), objective="fill", time=2, threads=1)
    return Job(call, "order model.gr --objective fill --time 2")


def treewidth(share: float) -> Job:
    return Job(partial(vg.treewidth, mesh(200_000 * share), time=2, threads=1), "treewidth model.gr --time 2")


def verify(share: float) -> Job:
    graph = mesh(50_000 * share)
    Path("proof.json").write_text(json.dumps(vg.treewidth(graph, time=2).certificate()))
    return Job(partial(vg.verify, graph, "proof.json", threads=1), "verify model.gr proof.json")


def explain(share: float) -> Job:
    network = saved(f"random-dag:n={round(10_000 * share)},parents=2,seed=5", "model.bif")
    return Job(lambda: vg.explain(network).save("page.html"), "explain model.bif --out page.html")


def convert(extension: str, share: float) -> Job:
    network = saved(f"random-dag:n={round(50_000 * share)},parents=2,seed=5", "model.bif")
    return Job(partial(vg.save, network, f"other.{extension}"), f"convert model.bif other.{extension}")


def einsum(share: float) -> Job:
    graph = nx.random_regular_graph(3, 2 * round(2500 * share), seed=5)
    index = {frozenset(edge): i for i, edge in enumerate(graph.edges)}
    inputs = [{index[frozenset(edge)] for edge in graph.edges(v)} for v in graph]
    return Job(
        partial(vg.einsum_optimizer(time=2, threads=1), inputs, set(), dict.fromkeys(index.values(), 2))
    )


FEATURES: dict[str, Callable[[float], Job]] = {
    "200,000 rows": rows,
    "noisy-OR marginals, 10,000 variables": noisy_or,
    "bounded pr in 2 s, 90,000 variables": partial(bounded, "pr"),
    "bounded mpe in 2 s, 90,000 variables": partial(bounded, "mpe"),
    "cutset in 2 s, 40,000 variables": cutset,
    "fill in 2 s, 200,000 vertices": fill,
    "treewidth in 2 s, 200,000 vertices": treewidth,
    "verify, 50,000 vertices": verify,
    "explain as a page, 10,000 variables": explain,
    "convert to .net, 50,000 variables": partial(convert, "net"),
    "convert to .graphml, 50,000 variables": partial(convert, "graphml"),
    "einsum path in 2 s, 5,000 tensors": einsum,
    "chordless cycle, 200,000 vertices": lambda share: Job(
        partial(lambda graph: vg.chordality(graph).cycle, mesh(200_000 * share))
    ),
    "minimal, 100,000 vertices": lambda share: Job(vg.order(mesh(100_000 * share), "min-degree").minimal),
    "atoms, 100,000 vertices": lambda share: Job(partial(vg.atoms, mesh(100_000 * share))),
    "nice decomposition, 200,000 vertices": lambda share: Job(
        vg.order(band(200_000 * share)).decomposition.nice
    ),
}


def run(command: str) -> tuple[float | None, float | None]:
    """Seconds and MiB."""
    if not command:
        return None, None
    threads = ["--threads", "1"] * (not command.startswith(("convert", "explain")))
    # A child's peak counts from its parent's size, so a small process stands between.
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=-3, check=True); "
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    line = [sys.executable, "-c", measure, sys.executable, "-m", "vegraph", *command.split(), *threads]
    seconds, kibibytes = timed(partial(subprocess.check_output, line))
    return seconds, int(kibibytes) / 2**10


if __name__ == "__main__":
    arguments = parser(__doc__).parse_args()
    report = Report("features", save=arguments.save or not arguments.only)
    for name in filter(re.compile(arguments.only).search, FEATURES):
        row: dict[str, float | None] = {}
        for size, share in SHARES.items():
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                job = FEATURES[name](share)
                if size == "small":
                    job.call()  # loads the kernels
                row[f"python_{size}"] = timed(job.call)[0]
                row[f"command_{size}"], row[f"mib_{size}"] = run(job.command)
        report.add(feature=name, **row)
