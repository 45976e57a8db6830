import numpy as np
import pytest

from dropdex.search.ranking.arrays import dots
from dropdex.search.ranking.matrix import Matrix


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).astype(np.float32)


@pytest.mark.parametrize(
    "shape",
    [lambda rows: rows, np.sign, lambda rows: rows**5, lambda rows: rows + 50],
    ids=["spread", "largest products", "spiked", "all alike"],
)
def test_the_nearest_rows_of_a_large_matrix_are_those_of_a_plain_scan(shape):
    rows = unit(shape(np.random.default_rng(0).standard_normal((9_001, 70))))
    rows[100:130], rows[200] = rows[0], 0
    matrix = Matrix(rows)
    for vector in rows[20::-1]:
        expected = np.argsort(-dots(rows, vector), kind="stable")[:80]
        assert matrix.nearest(vector, 80).tolist() == expected.tolist()
