"""Single queries and all marginals on the bnlearn networks, beside pyAgrum and opt_einsum, on one thread.

Every time covers ordering, planning and reading the answer. We get a fresh copy of the network each time.
A peer runs in a child process with a limit of time and memory; where it fails, the other peer counts.
"""

import copy
import json
import multiprocessing
import re
import resource
import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import opt_einsum
import pyagrum as gum
from harness import Report, geometric_mean, median_seconds, parser, timed
from threadpoolctl import threadpool_limits

import vegraph as vg

PEER_SECONDS, PEER_BYTES = 10, 8 * 2**30
FLOOR = 0.5e-3  # seconds from which we must not be slower than the peer


def by_pyagrum(engine: Any, bn: Any, evidence: dict[str, str], targets: list[str], single: bool) -> list[Any]:
    inference = engine(bn)
    inference.setNumberOfThreads(1)
    inference.setEvidence(evidence)
    if single:
        inference.addTarget(targets[0])
    return [inference.posterior(target).tolist() for target in targets]


def by_opt_einsum(tables: dict[str, Any], evidence: dict[str, int], target: str) -> list[Any]:
    """Pruned and sliced by the evidence, as a careful user would."""
    needed, waiting, operands = {target, *evidence}, [target, *evidence], []
    while waiting:
        scope, table = tables[waiting.pop()]
        waiting += [variable for variable in scope if variable not in needed]
        needed.update(scope)
        operands += [
            table[tuple(evidence.get(v, slice(None)) for v in scope)],
            [v for v in scope if v not in evidence],
        ]
    weights = opt_einsum.contract(*operands, [target], optimize="greedy")
    return [(weights / weights.sum()).tolist()]


def peer_seconds(work: Callable[[], list[Any]], first_answer: list[float]) -> float | None:
    def child(pipe: Any) -> None:
        resource.setrlimit(resource.RLIMIT_AS, (PEER_BYTES, PEER_BYTES))
        answers = []
        try:
            seconds = median_seconds(lambda: answers.append(work()[0]), budget=0.3)
            pipe.send(seconds if np.allclose(answers[0], first_answer, atol=1e-5) else None)
        except Exception:
            pipe.send(None)

    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=child, args=(theirs,))
    process.start()
    ready = multiprocessing.connection.wait([ours, process.sentinel], PEER_SECONDS)
    seconds = ours.recv() if ours in ready else None
    process.kill()
    process.join()
    return seconds


def our_seconds(network: vg.Network, ask: Callable[[vg.Network], Any]) -> float:
    return statistics.median(timed(partial(ask, copy.deepcopy(network)))[0] for _ in range(9))


def measure(network: vg.Network, case: dict[str, Any], report: Report) -> None:
    fresh = copy.deepcopy(network)
    evidence, target, bn = case["evidence"], case["query"], vg.to_pyagrum(network)
    tables = {factor.scope[-1]: (list(factor.scope), factor.values) for factor in network.factors}
    numbered = {variable: network.states[variable].number(state) for variable, state in evidence.items()}
    hidden = [target] + [v for v in network.variables if v not in evidence and v != target]
    answer = [case["posterior"][state] for state in network.states[target]]
    for result in (
        vg.query(network, [target], evidence, threads=1),
        vg.marginals(network, evidence, threads=1),
    ):
        np.testing.assert_allclose(list(result.posterior[target].values()), answer, atol=1e-6)
    report.add(
        network=case["network"],
        evidence=case["kind"],
        query=our_seconds(fresh, lambda net: vg.query(net, [target], evidence, threads=1).posterior),
        pyagrum_ve=peer_seconds(
            lambda: by_pyagrum(gum.VariableElimination, bn, evidence, [target], True), answer
        ),
        opt_einsum=peer_seconds(lambda: by_opt_einsum(tables, numbered, target), answer),
        marginals=our_seconds(fresh, lambda net: vg.marginals(net, evidence, threads=1).posterior),
        marginals_bytes=result.peak_bytes,
        pyagrum_lazy=peer_seconds(
            lambda: by_pyagrum(gum.LazyPropagation, bn, evidence, hidden, False), answer
        ),
    )


def summarize(report: Report, ours: str, peers: list[str]) -> None:
    pairs = [(row[ours], min(filter(None, map(row.get, peers)), default=None)) for row in report.rows]
    ratios = [peer / own for own, peer in pairs if peer]
    least = min((peer / own for own, peer in pairs if peer and peer > FLOOR), default=float("nan"))
    print(
        f"{ours}: {geometric_mean(ratios):.1f}x over {len(ratios)} of {len(pairs)} cases (target 4x);",
        end=" ",
    )
    print(f"least {least:.2f}x where the peer takes over 0.5 ms (target 1x)")


if __name__ == "__main__":
    arguments = parser(__doc__).parse_args()
    folder, results = arguments.data / "bnlearn", Report("queries", save=not arguments.only)
    gum.setNumberOfThreads(1)
    with threadpool_limits(1):
        for each in json.loads((folder / "queries.json").read_text()):
            if re.search(arguments.only, each["network"]):
                measure(vg.load(folder / f"{each['network']}.bif.gz"), each, results)
    summarize(results, "query", ["pyagrum_ve", "opt_einsum"])
    summarize(results, "marginals", ["pyagrum_lazy"])
