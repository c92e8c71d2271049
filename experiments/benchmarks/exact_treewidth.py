"""Prove the treewidth of the PACE 2017 graphs and the bnlearn networks, on one thread.

On pace-exact, Tamaki's 2017 solver (pymeiji; set JAVA_HOME to Java 25) runs beside it in one warm JVM, whose
start is not timed. A run of the peer that is cut off counts as its limit, so the speed-up is a lower bound.
"""

import multiprocessing
import re

import networkx as nx
from harness import CRASH, OK, OVER_TIME, WRONG, Report, expected, geometric_mean, parser, timed

import vegraph as vg

LIMITS = {"pace-exact": 120.0, "pace-bonus": 50.0, "bnlearn": 10.0}


def serve(pipe: "multiprocessing.connection.Connection") -> None:
    from pymeiji.pymeiji_solver_wrapper import meiji_solver

    meiji_solver(list(nx.convert_node_labels_to_integers(nx.grid_2d_graph(6, 6)).edges))
    pipe.send("ready")
    while True:
        edges = pipe.recv()
        seconds, found = timed(lambda edges=edges: meiji_solver(edges))
        pipe.send((seconds, int(found[0])))


class Peer:
    """The solver in a process of its own, which is replaced when a run is cut off."""

    def __init__(self, limit: float) -> None:
        self.limit, self.process = limit, None

    def solve(self, graph: vg.Graph) -> tuple[float, int | None, str]:
        if self.process is None:
            self.pipe, far = multiprocessing.Pipe()
            self.process = multiprocessing.get_context("spawn").Process(
                target=serve, args=(far,), daemon=True
            )
            self.process.start()
            far.close()
            try:
                self.pipe.recv()
            except EOFError:
                raise SystemExit("pymeiji did not start: set JAVA_HOME, or pass --peer-time 0") from None
        self.pipe.send(graph.edges().tolist())
        status = OVER_TIME
        try:
            if self.pipe.poll(self.limit):
                return *self.pipe.recv(), OK
        except EOFError:
            status = CRASH
        self.close()
        return self.limit, None, status

    def close(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.join()
        self.process = None


def measure(graph: vg.Graph, known: str, limit: float, threads: int, peer: Peer | None) -> dict[str, object]:
    found = vg.treewidth(graph, time=limit, threads=threads)
    if known and not found.lower <= int(known) <= found.upper:
        raise SystemExit(f"{graph.name}: {found.lower} to {found.upper} excludes the treewidth {known}")
    peer_seconds, peer_width, status = peer.solve(graph) if peer else (None, None, "not run")
    if status == OK and not found.lower <= peer_width <= found.upper:
        status = WRONG
    facts = {"vertices": graph.vertex_count, "published": known, "lower": found.lower, "upper": found.upper}
    proof = {"minor": found.minor.vertex_count, "seconds": found.seconds}
    return facts | proof | {"peer_seconds": peer_seconds, "peer_width": peer_width, "peer_status": status}


def summarise(name: str, report: Report) -> None:
    times = [row["seconds"] for row in report.rows if row["lower"] == row["upper"]]
    within = ", ".join(f"{sum(each <= mark for each in times)} within {mark} s" for mark in (1, 10, 50, 120))
    print(
        f"{name}: of {len(report.rows)} proven {within}; the slowest proof took {max(times, default=0):.2f} s"
    )
    compared = [row for row in report.rows if row["peer_status"] in (OK, OVER_TIME)]
    print(f"  the peer: {report.tally('peer_status')}")
    if slow := [row for row in compared if row["peer_seconds"] > 0.5]:
        speed_up = geometric_mean(row["peer_seconds"] / row["seconds"] for row in slow)
        print(f"  on the {len(slow)} that take it over 0.5 s, vegraph is at least {speed_up:.1f}x as fast")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--sets", nargs="+", choices=list(LIMITS), default=list(LIMITS))
    options.add_argument("--time", type=float, help=f"seconds a graph; by default {LIMITS}")
    options.add_argument("--threads", type=int, default=1, help="with more than one, nothing is stored")
    options.add_argument("--every", type=int, default=1, help="run every n-th graph")
    options.add_argument(
        "--peer-time", type=float, default=10, help="seconds a graph for the peer; 0 skips it"
    )
    options.add_argument("--peer-every", type=int, default=1, help="run the peer on every n-th of those")
    chosen = options.parse_args()
    peer = Peer(chosen.peer_time)
    for name in chosen.sets:
        report = Report(
            f"treewidth-{name}", save=chosen.save or (not chosen.only and chosen.every == chosen.threads == 1)
        )
        for i, row in enumerate(expected(chosen.data / name)[:: chosen.every]):
            file = row.get("file") or f"{row['network']}.bif.gz"
            if re.search(chosen.only, file):
                graph = vg.as_graph(vg.load(chosen.data / name / file))
                beside = name == "pace-exact" and chosen.peer_time > 0 and i % chosen.peer_every == 0
                facts = measure(
                    graph,
                    row["treewidth"],
                    chosen.time or LIMITS[name],
                    chosen.threads,
                    peer if beside else None,
                )
                report.add(graph=graph.name, **facts)
        peer.close()
        summarise(name, report)
    print("targets: pace-exact 90 within 10 s, all within 120 s, and 4x the peer; pace-bonus 36 within 50 s;")
    print("bnlearn all within 10 s")


if __name__ == "__main__":
    main()
