from functools import reduce
from itertools import product
from operator import mul

import pytest
from hypothesis import example, given, strategies as st

import vegraph as vg
from vegraph.model.sat import encode

literals = st.sampled_from([1, 2, 3, 4, -1, -2, -3, -4])


def chance_of_true(network):
    joint = reduce(mul, network.factors)
    return joint.sum_out(*network.variables[:-1]).reduce({"SAT": "true"}).flat[0]


@given(st.lists(st.lists(literals, max_size=4), max_size=5))
@example([])
@example([[]])
@example([[1], [-1]])
def test_the_last_variable_counts_satisfying_assignments(clauses):
    satisfying = sum(
        all(any(values[abs(literal) - 1] == (literal > 0) for literal in clause) for clause in clauses)
        for values in product([False, True], repeat=4)
    )
    assert chance_of_true(encode(4, clauses)) == pytest.approx(satisfying / 16)


def test_a_long_clause_keeps_its_tables_small():
    assert chance_of_true(encode(11, [[-1, *range(2, 12)]])) == pytest.approx(1 - 2**-11)
    assert encode(200, [range(1, 201)]).arrays.values.size < 20_000


def test_a_literal_out_of_range_is_refused():
    with pytest.raises(vg.InputError, match="clause 2 has the literal -3"):
        encode(2, [[1], [-3]])
