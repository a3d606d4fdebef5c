import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_bitrerank.reranking import window
from spacy_bitrerank.reranking.instances import Batch, Instance
from spacy_bitrerank.reranking.window import WindowMLP
from spacy_bitrerank.translation.protocols import Link, Translation


@st.composite
def instances(draw):
    size = draw(st.integers(1, 6))
    words = draw(st.lists(st.sampled_from("我的了猫书"), min_size=size, max_size=size))
    tags = draw(st.lists(st.sampled_from("NV"), min_size=size, max_size=size))
    tokens = draw(st.lists(st.sampled_from(["the", "a", "cat", "book"]), max_size=5))
    link = st.builds(
        Link, st.integers(0, size - 1), st.integers(0, max(len(tokens) - 1, 0)), st.integers(0, 2)
    )
    links = sorted(draw(st.lists(link, max_size=8))) if tokens else []
    tree = st.lists(st.integers(0, size - 1), min_size=size, max_size=size)
    heads = np.array(draw(st.lists(tree, min_size=1, max_size=4)))
    return Instance(words, tags, Translation("", tuple(tokens), tuple(links)), heads)


def by_the_paper(network, instance, heads):
    """Concatenate the 18 embeddings of each word, with nothing shared."""

    def vector(table, row):
        return network.tables[table].weight[row]

    def row(table, strings, place):
        inside = 0 <= place < len(strings)
        return network.rows[table].get(strings[place], window.UNKNOWN) if inside else window.EDGE

    words, (_, tokens, links, _) = instance.words, instance.translation
    hidden = torch.cat([network.windows.weight, *network.relatives.weight.chunk(3)], dim=1)
    total = 0.0
    for i, head in enumerate(heads):
        own = [
            link
            for link in links
            if link.source == i and not (words[i] in "的了" and tokens[link.target] in ("a", "the"))
        ]
        best = max(own, key=lambda link: link.strength, default=None)
        children = [j for j, above in enumerate(heads) if above == i != j]
        slots = [vector("source", row("source", words, i + d)) for d in range(-2, 3)]
        slots += [vector("tag", row("tag", instance.tags, i + d)) for d in range(-2, 3)]
        slots += [
            vector("target", row("target", tokens, best.target + d) if best else window.UNALIGNED)
            for d in range(-2, 3)
        ]
        slots.append(vector("source", window.ROOT if head == i else row("source", words, head)))
        slots += [
            vector("source", row("source", words, children[end]) if children else window.NO_CHILD)
            for end in (0, -1)
        ]
        assert len(slots) == 18
        total += network.output(torch.tanh(hidden @ torch.cat(slots) + network.windows.bias)).item()
    return total


@given(st.lists(instances(), min_size=1, max_size=3))
def test_factored_scores_equal_the_papers(some):
    torch.manual_seed(0)
    batch = Batch(some, "zh", "en")
    network = WindowMLP(4, 5, {})
    network.start(batch)
    expected = [by_the_paper(network, each, tree) for each in some for tree in each.heads]
    assert network(None, batch).tolist() == pytest.approx(expected, abs=1e-5)


def batch_of(words):
    heads = np.zeros((1, len(words)), int)
    return Batch([Instance(words, ["N"] * len(words), Translation("", (), ()), heads)], "zh", "en")


def test_weights_start_as_published():
    network = WindowMLP(50, 200, {})
    network.start(batch_of(["猫", "猫"]))
    for name, weights in network.named_parameters():
        largest = weights.abs().max().item()
        assert largest == 0 if name.endswith("bias") else 0.19 < largest <= 0.2


def test_pretrained_vectors_keep_rare_words_and_their_geometry(tmp_path):
    (tmp_path / "v.txt").write_text("3 2\n貓 1 0\n狗 2 0\n鱼 0 1\n", "utf-8")
    network = WindowMLP(4, 5, {"source": tmp_path / "v.txt"})
    network.start(batch_of(["猫", "狗", "书"]))
    rows, table = network.rows["source"], network.tables["source"].weight
    assert set(rows) == {"猫", "狗"}
    assert table[rows["猫"], 0] > 0
    assert torch.allclose(table[rows["狗"]], 2 * table[rows["猫"]])
