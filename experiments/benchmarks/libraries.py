"""What our orderings gain for pgmpy, pyAgrum and opt_einsum, beside each library's own, on one thread.

pgmpy answers the query that observes every leaf; opt_einsum sums the product of all tables; pyAgrum builds a
junction tree. The cost is the seconds, the operations and the table size, in that order. Each run is a child
process with limits on memory and time. Finding our ordering takes one second more, which is left out.
"""

import json
import multiprocessing
import re
import resource
from collections.abc import Callable, Iterator
from functools import partial
from math import prod
from typing import Any

import harness
import opt_einsum
import psutil
import pyagrum as gum
from pgmpy.inference import VariableElimination
from threadpoolctl import threadpool_limits

import vegraph as vg

NETWORKS = ("munin1", "link")
MEMORY, SECONDS = 3 * 2**30, 9
SEARCH = {"time": 1, "threads": 1}

Rows = Iterator[tuple[str, float | None, float | None, str]]  # ordering, cost, seconds, status


def guarded(work: Callable[[], Any]) -> tuple[float | None, str]:
    """The seconds that some work takes in a child process, and its status."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def child() -> None:
        room = psutil.Process().memory_info().vms + MEMORY
        resource.setrlimit(resource.RLIMIT_AS, (room, room))
        try:
            sender.send((harness.timed(work)[0], "ok"))
        except MemoryError:
            sender.send((None, "over memory"))
        except ValueError as error:
            sender.send((None, f"failed: {str(error)[:60]}"))

    process = context.Process(target=child)
    process.start()
    outcome = receiver.recv() if receiver.poll(SECONDS) else (None, "over time")
    process.kill()
    process.join()
    return outcome


def with_pgmpy(network: vg.Network, case: dict[str, Any]) -> Rows:
    model, query, evidence = vg.to_pgmpy(network), [case["query"]], case["evidence"]
    ours = vg.pgmpy_order(model, query, evidence, **SEARCH)
    ask = partial(VariableElimination(model).query, query, evidence, show_progress=False)
    for name, order in (("greedy", "greedy"), ("MinFill", "MinFill"), ("vegraph", ours)):
        seconds, status = guarded(partial(ask, elimination_order=order))
        yield name, seconds, seconds, status


def with_pyagrum(network: vg.Network, _: dict[str, Any]) -> Rows:
    model = vg.to_pyagrum(network)
    for name, order in (("default", []), ("vegraph", [vg.pyagrum_order(model, **SEARCH)])):
        tree = gum.JunctionTreeGenerator().junctionTree(model, *order)
        sizes = ([model.variable(v).domainSize() for v in tree.clique(node)] for node in tree.nodes())
        yield name, float(sum(map(prod, sizes))), None, "ok"


def with_opt_einsum(network: vg.Network, _: dict[str, Any]) -> Rows:
    equation = ",".join("".join(map(opt_einsum.get_symbol, scope)) for scope in network.scopes) + "->"
    operands = [equation, *(factor.values for factor in network.factors)]
    for name, optimizer in (("auto", "auto"), ("vegraph", vg.einsum_optimizer(**SEARCH))):
        path, info = opt_einsum.contract_path(*operands, optimize=optimizer)
        seconds, status = guarded(partial(opt_einsum.contract, *operands, optimize=path))
        yield name, float(info.opt_cost), seconds, status


def verdict(ours: float | None, theirs: float | None) -> str:
    if ours and theirs:
        return f"its own best ordering costs {theirs / ours:.3g}x ours"
    finished = "only ours" if ours else "only its own" if theirs else "no ordering"
    return f"{finished} finishes within {SECONDS} s and {MEMORY >> 30} GiB"


def main() -> None:
    arguments = harness.parser(__doc__).parse_args()
    report = harness.Report("libraries", save=not arguments.only)
    queries = json.loads((arguments.data / "bnlearn" / "queries.json").read_text())
    libraries = {"pgmpy": with_pgmpy, "pyAgrum": with_pyagrum, "opt_einsum": with_opt_einsum}
    summary = []
    for name in (name for name in NETWORKS if re.search(arguments.only, name)):
        network = vg.load(arguments.data / "bnlearn" / f"{name}.bif.gz")
        case = next(each for each in queries if each["network"] == name and each["kind"] == "leaves")
        for library, measure in libraries.items():
            costs = {}
            for ordering, cost, seconds, status in measure(network, case):
                report.add(
                    network=name,
                    library=library,
                    ordering=ordering,
                    cost=cost,
                    seconds=seconds,
                    status=status,
                )
                costs[ordering] = cost
            ours, theirs = costs.pop("vegraph"), min(filter(None, costs.values()), default=None)
            summary.append(f"{library} on {name}: {verdict(ours, theirs)}")
    print(*summary, sep="\n")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
