import pytest

import vegraph as vg
from vegraph.io.pace import parse_td


def test_json_has_the_order_and_its_costs(cli):
    answer = cli("order", "student", "--json").json
    assert sorted(answer["order"]) == sorted("CDIGSLJH")
    assert (answer["vertices"], answer["edges"], answer["width"], answer["fill_edges"]) == (8, 12, 3, 1)
    assert answer["method"] == "min-fill"
    assert {"table_size", "cells", "optimal", "seconds"} <= set(answer)


def test_an_objective_or_a_limit_means_search(cli):
    answer = cli("order", "student", "--effort", 20, "--json").json
    assert (answer["method"], answer["width"], answer["optimal"]) == ("search", 3, True)


def test_an_ordering_may_be_given(cli):
    answer = cli("order", "student", "--method", "G,I,S,L,H,C,D", "--last", "J", "--json").json
    assert (answer["order"], answer["width"]) == (list("GISLHCDJ"), 5)


def test_the_decomposition_goes_to_a_file_or_stdout(cli, tmp_path):
    graph = vg.as_graph(vg.load("student"))
    assert "width" in cli("order", "student", "--td", tmp_path / "s.td").out
    for found in (
        parse_td((tmp_path / "s.td").read_text()),
        parse_td(cli("order", "student", "--td", "-").out),
    ):
        assert vg.Elimination(graph, found.checked_order(graph)).width == found.width == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--method", "serch"], "did you mean 'search'"),
        (["--objective", "size"], "unknown objective"),
        (["--method", "C,D"], "incomplete"),
        (["--td", "-", "--json"], "stdout"),
    ],
)
def test_bad_input_gets_one_message(cli, arguments, cause):
    outcome = cli("order", "student", *arguments)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert cause in outcome.err
