import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_bitrerank.parsing.quantized import Quantized

SIZES = st.integers(1, 70)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(SIZES, SIZES, SIZES, st.integers(0, 99), st.booleans())
def test_a_product_is_within_rounding_and_owes_nothing_to_its_batch(n, m, rows, seed, has_bias):
    random = torch.Generator().manual_seed(seed)
    weights, bias = torch.randn(m, n, generator=random), torch.randn(m, generator=random)
    vectors = torch.randn(rows, n, generator=random) * torch.logspace(-3, 3, rows)[:, None]
    vectors[rows // 2] *= seed % 2
    product = Quantized(weights, bias if has_bias else None)
    found, exact = product(vectors), vectors @ weights.T + bias * has_bias
    step = vectors.abs().amax(dim=1, keepdim=True) * weights.abs().amax(dim=1) / 127
    assert ((found - exact).abs() <= 1.01 * n * step + 1e-5).all()
    assert np.array_equal(product(vectors[None, -1:])[0, 0], found[-1])
