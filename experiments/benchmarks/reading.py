"""Reading BIF beside pyAgrum, and PACE graphs of a million edges and more. Files are decompressed first."""

import gzip
import lzma
import re
import tempfile
from functools import partial
from pathlib import Path

import harness
import pyagrum as gum

import vegraph as vg

NETWORKS = ("alarm", "link", "pathfinder", "munin", "diabetes", "mildew")
GRAPHS = ("he171", "he181")


def unpacked(packed: Path, folder: Path) -> Path:
    plain = folder / packed.stem
    plain.write_bytes((gzip if packed.suffix == ".gz" else lzma).decompress(packed.read_bytes()))
    return plain


def main() -> None:
    arguments = harness.parser(__doc__).parse_args()
    report = harness.Report("reading", save=not arguments.only)
    files = [arguments.data / "bnlearn" / f"{name}.bif.gz" for name in NETWORKS]
    files += [arguments.data / "pace-heuristic" / f"{name}.gr.xz" for name in GRAPHS]
    with tempfile.TemporaryDirectory() as folder:
        for packed in (file for file in files if re.search(arguments.only, file.name)):
            path = unpacked(packed, Path(folder))
            model = vg.load(path)
            ours, theirs = harness.median_seconds(partial(vg.load, path), 1.5), None
            if isinstance(model, vg.Network):
                theirs = harness.median_seconds(partial(gum.loadBN, str(path)), 1.5)
            report.add(
                file=path.name,
                megabytes=path.stat().st_size / 1e6,
                edges=vg.as_graph(model).edge_count,
                seconds=ours,
                pyagrum_seconds=theirs,
                speedup=theirs and theirs / ours,
            )
    for row in report.rows:
        if row["file"] in ("munin.bif", "diabetes.bif"):
            print(f"{row['file']}: {row['speedup']:.1f}x pyAgrum (target: 2x)")
        if row["file"] == "he171.gr":
            print(f"{row['edges']:,} edges: {row['seconds']:.2f} s (target: under 1 s)")


if __name__ == "__main__":
    main()
