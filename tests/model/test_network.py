import pytest

import vegraph as vg

HALVES = [[0.5, 0.5], [0.5, 0.5]]


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({"a": ("b", HALVES), "b": ("a", HALVES)}, "cycle: a -> b -> a"),
        ({"a": ("a", HALVES), "b": ("a", HALVES)}, "cycle"),
        ({"a": ("", [1, 0])}, "'b' has no table"),
        ({"a": ("", [1, 0]), "b": ("a", [1, 0])}, "2 entries; expected 4"),
        ({"a": ("", [1.5, -0.5]), "b": ("a", HALVES)}, "negative"),
        ({"a": ("", [1, float("nan")]), "b": ("a", HALVES)}, "non-finite"),
        ({"a": ("", [1, 0]), "b": ("a", [[0.5, 0.5], [0.5, 0.6]])}, "row 2 of the table of 'b' sums to 1.1"),
        ({"a": ("", [1, 0]), "b": ("A", HALVES)}, "did you mean 'a'"),
    ],
)
def test_a_bad_network_is_refused_with_the_cause(tables, cause):
    with pytest.raises(vg.InputError, match=cause):
        vg.Network.bayesian({"a": 2, "b": 2}, tables)


def test_rounded_rows_are_rescaled():
    network = vg.Network.bayesian({"a": 3}, {"a": ([], [0.333] * 3)})
    assert network.entries(0).tolist() == pytest.approx([1 / 3] * 3, abs=1e-15)
