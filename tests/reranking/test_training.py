import numpy as np
import pytest
import torch

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.reranking.adagrad import adagrad
from spacy_bitrerank.reranking.margin import margin_loss
from spacy_bitrerank.reranking.mixing import choose_mix
from spacy_bitrerank.reranking.vectors import read_vectors


def test_the_margin_grows_with_wrong_heads():
    loss, gradient = margin_loss(np.array([1.0, 1.0, 0.9]), np.array([0, 1, 5]), 0.1)
    assert loss == pytest.approx(0.4)
    assert gradient.tolist() == [-1, 0, 1]


def test_no_loss_once_gold_wins_by_the_margin():
    loss, gradient = margin_loss(np.array([1.0, 0.8, 1.0]), np.array([0, 1, 0]), 0.1)
    assert (loss, gradient.tolist()) == (0, [0, 0, 0])


def test_adagrad_agrees_with_torch():
    random = np.random.default_rng(0)
    weights = random.normal(size=(3, 4)).astype("f")
    twin = torch.tensor(weights)
    ours = adagrad(L2=0.1)
    theirs = torch.optim.Adagrad([twin], 0.05, weight_decay=0.1, initial_accumulator_value=1e-6)
    for gradient in random.normal(size=(5, 3, 4)).astype("f"):
        twin.grad = torch.tensor(gradient)
        theirs.step()
        weights, _ = ours((0, "W"), weights, gradient)
        assert not gradient.any()
    assert weights == pytest.approx(twin.numpy(), abs=1e-6)


@pytest.mark.parametrize("scale", [1, 1000])
def test_beta_does_not_depend_on_the_scale_of_the_base(scale):
    model = [np.array([0.0, 2.0]), np.array([0.0, 1.0])]
    base = [np.array([1.0, 0.0]) * scale, np.array([2.0, 0.0]) * scale + 50]
    assert choose_mix(model, base, [np.array([1, 0]), np.array([0, 1])]).beta == 0.34


def test_beta_is_zero_when_the_network_only_does_harm():
    assert choose_mix([np.array([0.0, 1])], [np.array([1.0, 0])], [np.array([0, 3])]).beta == 0


def test_wide_vectors_are_reduced(tmp_path):
    (tmp_path / "v").write_text("A 1 1 0\nb 2 2 0 \nnew york 0 0 1\nc 5 5 5\n")
    found = read_vectors(tmp_path / "v", {"a", "b", "new york"}, str.lower, 2)
    assert found["b"] == pytest.approx(2 * found["a"], abs=1e-5)
    assert found["a"] @ found["new york"] == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("line", ["b 1", "b 1 x", "b 1 nan"])
def test_a_bad_vector_names_its_line(tmp_path, line):
    (tmp_path / "v").write_text(f"a 1 2\n{line}\n")
    with pytest.raises(BitrerankError, match="line 2: expected a word and 2 numbers"):
        read_vectors(tmp_path / "v", {"a", "b"}, str.lower, 2)
