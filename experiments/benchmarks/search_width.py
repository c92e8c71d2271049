"""Width of `search` in 5 s on one thread, beside goatd and FlowCutter in 10 s, on PACE 2017 graphs."""

import re
import resource

import harness

import vegraph as vg

SECONDS, PEER_SECONDS = 5.0, 10.0
MANY_EDGES = 500_000  # larger graphs get the peers' time


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--stored", action="store_true", help="use the stored widths alone; do not run goatd")
    arguments = parser.parse_args()
    folder = arguments.data / "pace-heuristic"
    rows = [row for row in harness.expected(folder) if re.search(arguments.only, row["file"])]
    report = harness.Report("search_width", save=not (arguments.only or arguments.stored))

    # All of our runs come first, so that the peak memory is ours alone.
    ours = []
    for row in rows:
        seconds = PEER_SECONDS if int(row["edges"]) > MANY_EDGES else SECONDS
        found = vg.order(vg.load(folder / row["file"]), "search", time=seconds, threads=1)
        ours.append((found.width, found.seconds))
        print(f"{row['file']}: width {found.width} in {found.seconds:.2f} s", flush=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20

    for row, (width, seconds) in zip(rows, ours, strict=True):
        rerun = (
            None
            if arguments.stored
            else vg.order(vg.load(folder / row["file"]), "goatd", time=PEER_SECONDS).width
        )
        peers = {
            "goatd": rerun,
            "goatd_stored": int(row["goatd"]),
            "flowcutter_stored": int(row["flowcutter"]) if row["flowcutter"] else None,
        }
        best = min(each for each in peers.values() if each is not None)
        report.add(
            graph=row["file"].partition(".")[0], width=width, seconds=seconds, **peers, ratio=width / best
        )

    ratios = report.column("ratio")
    print(
        f"narrower on {sum(r < 1 for r in ratios)}, wider on {sum(r > 1 for r in ratios)}, of {len(ratios)}"
    )
    print(f"geometric mean of the width ratio: {harness.geometric_mean(ratios):.3f} (target 1.00 at most)")
    print(
        f"worst ratio: {max(ratios):.3f} (target 1.10 at most); peak memory {peak:.2f} GiB (target under 4)"
    )


if __name__ == "__main__":
    main()
