import numpy as np
import pytest
import tensorflow as tf
from scipy import sparse

from icdcode.layers.sparse_dense import SparseDense


@pytest.mark.parametrize("density", [0, 0.4])
def test_it_equals_a_dense_product_and_finds_each_weight(density):
    weights = sparse.random_array((3, 9), density=density, format="csr", rng=0, dtype=np.float32)
    bag, bias = np.random.default_rng(0).random((2, 9), np.float32), np.arange(3.0)
    layer = SparseDense(3, weights.nnz)
    layer.build(bag.shape)
    layer.assign(weights, bias)
    np.testing.assert_allclose(layer(bag), bag @ weights.T + bias, atol=1e-6)
    found = layer.weights_at(tf.range(9), tf.range(3)[:, None])
    np.testing.assert_array_equal(found, weights.toarray())
