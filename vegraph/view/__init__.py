"""Figures and pages. Each ``draw_`` and ``plot_`` function takes and returns a matplotlib Axes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Names load on first use, so that importing this package does not load matplotlib.
_EXPORTS = {
    "canvas": ["styled"],
    "cost_plots": [
        *("plot_cost_by_ordering", "plot_time_by_ordering", "plot_measured_against"),
        *("plot_time_against_width", "plot_random_spread"),
    ],
    "method_plots": ["plot_performance_profile", "plot_cactus", "plot_anytime"],
    "pictures": ["draw_dag", "draw_moral_graph", "draw_step", "draw_induced_graph", "draw_clique_tree"],
    "profile": ["draw_cost", "draw_memory", "draw_costly_cliques", "draw_savings"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'vegraph.view' has no attribute {name!r}")
        return getattr(import_module(f"vegraph.view.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
