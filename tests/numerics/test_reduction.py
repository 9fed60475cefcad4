import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_app import InputError
from lightning_app.numerics.reduction import reduced


def test_seven_rows_give_the_median_and_spread_of_skewed_columns_better_than_the_first_seven():
    errors = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        table = np.exp(0.3 * rng.normal(size=(300, 3)) @ rng.normal(size=(3, 12)))
        chosen = reduced(table, 7)
        for column in table.T:
            ours = chosen.median(column[chosen.indices]), chosen.std(column[chosen.indices])
            first = np.median(column[:7]), column[:7].std(ddof=1)
            errors.append(np.abs(np.subtract([ours, first], [np.median(column), column.std()])) / column.std())
    ours, first = np.mean(errors, axis=0)
    assert (ours < 0.6 * first).all()


def test_two_clusters_get_their_shares_as_weights():
    table = np.repeat([[0.0], [1.0]], [80, 20], axis=0)
    chosen = reduced(table, 2)
    assert table[chosen.indices, 0].tolist() == [0, 1]
    assert chosen.weights == pytest.approx([0.8, 0.2], abs=0.01)
    assert chosen.std([0, 1]) == pytest.approx(0.4, abs=0.01)
    with pytest.raises(InputError, match="each of the 2"):
        chosen.median(table[:, 0])


@given(
    st.integers(1, 30), st.integers(0, 4), st.integers(1, 12), st.sampled_from([0, 1e-12, 1, 1e3]), st.integers(0, 99)
)
def test_any_table_gives_distinct_rows_with_weights_that_sum_to_one(rows, columns, count, scale, seed):
    table = scale * np.random.default_rng(seed).standard_cauchy((rows, columns)).round()
    indices, weights = reduced(table, count)
    assert len(indices) == min(count, rows) and (np.diff(indices) > 0).all()
    assert (weights > 0).all() and weights.sum() == pytest.approx(1)
