"""See what an elimination ordering costs, find the best one, and prove it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `import vegraph` loads neither Numba, matplotlib nor pandas.
_EXPORTS = {
    "base.errors": ["VegraphError", "InputError", "ImpossibleEvidence", "LimitExceeded"],
    "model.factor": ["Factor"],
    "model.network": ["Network"],
    "graph.core": ["Graph", "as_graph", "moralize"],
    "graph.elimination": ["Elimination", "eliminate"],
    "graph.decomposition": ["TreeDecomposition"],
    "io.files": ["load", "save"],
    "io.evidence": ["load_evidence"],
    "io.libraries": ["from_pgmpy", "to_pgmpy", "from_pyagrum", "to_pyagrum", "to_networkx"],
    "inference.calibration": ["calibrate"],
    "ordering.api": ["order"],
    "ordering.registry": ["methods"],
    "ordering.custom": ["heuristic", "greedy_score"],
    "ordering.exact.api": ["treewidth"],
    "ordering.verification": ["verify"],
    "ordering.compat": [
        "treewidth_min_degree",
        "treewidth_min_fill_in",
        "treewidth_exact",
        "pgmpy_order",
        "pyagrum_order",
        "einsum_optimizer",
    ],
    "inference.api": ["query", "marginals"],
    "inference.junction_tree": ["JunctionTree"],
    "study.compare": ["compare"],
    "study.api": ["run_study", "open_study"],
    "study.explanation": ["explain"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "view":
            return import_module("vegraph.view")
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'vegraph' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"vegraph.{_MODULE_OF[name]}"), name)
        return globals()[name]


def __dir__() -> list[str]:
    return __all__
