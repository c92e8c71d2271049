"""Small jobs that make the kernels compile, run by several processes at once.

Run as a program, this takes the named jobs that no other process has claimed in a shared folder.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path

import vegraph as vg
from vegraph.base.machine import memory_limit, thread_count
from vegraph.base.progress import Progress
from vegraph.kernels import cache, dispatcher, interpreter
from vegraph.kernels.fixed_sets import CAPACITIES
from vegraph.model.network import Network
from vegraph.question.problem import as_network

_BYTES_A_PROCESS = 2**29
_POLL_SECONDS = 0.1
_WIDE = "random-dag:n=150,parents=3,states=2-3,seed=1"
_NARROW = "random-dag:n=30,parents=3,states=2-3,seed=1"


def _network(spec: str) -> Network:
    return as_network(vg.load(spec))


def _executor() -> None:
    import numpy as np

    from vegraph.executor.lowering import lower
    from vegraph.executor.run import execute
    from vegraph.executor.synthetic import synthetic_plan

    rng = np.random.default_rng(0)
    for _ in range(20):  # of every kind that a calibration draws
        plan = synthetic_plan(rng, 10)
        execute(lower(plan), 1), plan.counts


def _solve_for(capacities: Sequence[int]) -> None:
    """The solver compiles once for each capacity of its sets."""
    from vegraph.ordering.blocks.solver import Solver

    for capacity in capacities:
        Solver.rehearse(capacity)


def _solver() -> None:
    _solve_for(CAPACITIES[:1])
    vg.treewidth(_network("grid:rows=7"), effort=200)
    vg.is_chordal(_network("grid:rows=3"))


def _search() -> None:
    vg.order(_network(_WIDE), "search", objective="table-size", effort=150, threads=1).to_dict()


def _trees() -> None:
    vg.order(_network(_WIDE), "search", objective="time", effort=150, threads=1)


def _queries() -> None:
    network = _network(_NARROW)
    first, last = network.variables[0], network.variables[-1]
    evidence = {last: network.states[last][0]}
    for algorithm in ("junction-tree", "belief-propagation", "likelihood-weighting", "gibbs"):
        vg.query(network, [first], evidence, algorithm=algorithm, samples=4000, threads=1)
    vg.query(_network("student"), ["J"], algorithm="enumeration")
    vg.query(network, task="mpe"), vg.query(network, task="mpe", algorithm="belief-propagation")
    vg.JunctionTree(network).marginals(evidence)
    vg.JunctionTree(network).marginals_by_row(
        [evidence | {name: network.states[name][0]} for name in network.variables]
    )


def _bounded() -> None:
    vg.marginals(_network("diagnostic:diseases=60,findings=80,parents=4"), threads=1)  # reads the tables
    grid = _network("grid:rows=14")
    for task in ("pr", "marginals"):
        vg.query(grid, task=task, algorithm="bounded", time=0.2, memory="200KiB", threads=1)
    vg.query(_network("grid:rows=40"), "X0_0", task="mmap", algorithm="bounded", time=2, threads=1)


def _cutset() -> None:
    grid = _network("grid:rows=14")
    vg.cutset(grid, width=9, effort=50, threads=1)
    vg.marginals(grid, memory="200KiB", threads=1)


def _large_solver() -> None:
    _solve_for(CAPACITIES[1:])
    vg.treewidth(_network("grid:rows=25"), effort=1500)
    vg.order(_network(_NARROW), "exact", objective="table-size", effort=50)


def _graph_tools() -> None:
    graph = vg.as_graph(_network(_WIDE))
    found = vg.order(graph, "search", effort=300, threads=1)
    vg.order(_network("grid:rows=150"), "min-fill")  # the greedy methods store a large graph in another way
    vg.order(graph, "nested-dissection").minimal().decomposition.nice()
    vg.is_chordal(graph), vg.atoms(graph), vg.verify(graph, found.compact_decomposition)
    with tempfile.TemporaryDirectory() as folder:
        vg.save(graph, Path(folder, "graph.gr"))
        vg.load(Path(folder, "graph.gr"))


# The longest come first, so that the processes end together.
_FOR_COMPARE = (_executor, _solver, _search)
EVERYTHING = (*_FOR_COMPARE, _large_solver, _trees, _queries, _bounded, _cutset, _graph_tools)


def process_count(threads: int | None) -> int:
    return max(min(thread_count(threads), memory_limit(None) // _BYTES_A_PROCESS), 1)


def ahead_of_compare(threads: int | None) -> AbstractContextManager[None]:
    """If ``compare`` has to compile, do it on every core, and before anything is timed."""

    def compile_side_by_side() -> None:
        if (processes := process_count(threads)) > 1 and cache.is_writable():
            rehearse(_FOR_COMPARE, processes)

    return dispatcher.before_compiling(compile_side_by_side)


def rehearse(jobs: Sequence[Callable[[], None]], processes: int) -> bool:
    """Whether every job ended well. This process only waits."""
    with ExitStack() as stack:
        claims = stack.enter_context(tempfile.TemporaryDirectory())
        progress = stack.enter_context(Progress("compiling", len(jobs) + processes))
        command = [sys.executable, "-P", "-m", __name__, claims, *(job.__name__ for job in jobs)]
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        running = []
        for _ in jobs[:processes]:
            running.append(
                stack.enter_context(subprocess.Popen(command, env=variables, stderr=subprocess.DEVNULL))
            )
            stack.callback(running[-1].kill)
        for process in running:
            while process.poll() is None:
                progress.update(len(os.listdir(claims)))
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
    return not any(process.returncode for process in running)


if __name__ == "__main__":
    interpreter.retire()
    for name in sys.argv[2:]:
        with suppress(FileExistsError):
            os.mkdir(Path(sys.argv[1], name))
            globals()[name]()
