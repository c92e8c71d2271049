"""(f) How the search's best ordering improves with time, beside min-fill's."""

from common import Experiment

from vegraph import view

experiment = Experiment("anytime", __doc__)
study = experiment.study("anytime.toml", time=0.2, seeds=[1])
runs = study.to_frame()
experiment.keep(runs)
models = list(runs.model.unique())
figure, axes = experiment.panels(len(models), 2, (11, 2.7 * len(models)))
for model, panels in zip(models, axes, strict=True):
    for objective, column, ax in zip(
        ("table size", "width"), ("log2_table_size", "width"), panels, strict=True
    ):
        searches = [row for row in study.rows if (row["model"], row["ordering"]) == (model, objective)]
        greedy = runs[(runs.model == model) & (runs.ordering == "min-fill")][column].min()
        view.plot_anytime(searches, ax).set_title(model, loc="left", fontsize=11)
        ax.axhline(greedy, color="grey", linestyle="--")
        ax.legend([ax.lines[0], ax.lines[-1]], ["search", "min-fill"], frameon=False)
        ends = [f"{row[column]:.4g} at {row['trace'][-1][0]:.2g} s" for row in searches]
        experiment.say(f"{model}, {column}: min-fill {greedy:.4g}; each seed's search {', '.join(ends)}")
experiment.save(figure, "curves")
