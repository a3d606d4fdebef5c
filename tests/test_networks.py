import gc
import multiprocessing

import numpy as np
import pytest
import torch
from thinc.api import Adam

from spacy_bitrerank import networks
from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.parsing.bilstm import BiLSTM, Sequences


def reloaded(network):
    data = networks.wrap(network).to_bytes()
    (copy,) = networks.unwrap(networks.wrap(BiLSTM(128, 128, 1, 0.0)).from_bytes(data))
    assert all(map(torch.equal, network.parameters(), copy.parameters()))
    return len(data)


def test_weights_come_back_exactly_and_rounded_ones_are_smaller(monkeypatch):
    monkeypatch.delattr(torch, "load")
    network = BiLSTM(128, 128, 1, 0.0)
    full = reloaded(network)
    networks.round_weights(network)
    assert reloaded(network) < full / 3


def test_damaged_and_newer_weights_are_refused(monkeypatch):
    model = networks.wrap(BiLSTM(4, 4, 1, 0.0))
    data = model.to_bytes()
    with pytest.raises(BitrerankError, match="damaged"):
        model.from_bytes(data.replace(b"dtype", b"xxxxx"))
    monkeypatch.setattr(networks, "FORMAT", 0)
    with pytest.raises(BitrerankError, match="Upgrade"):
        model.from_bytes(data)


def test_a_forked_child_does_not_use_its_parents_threads():
    BiLSTM(4, 4, 1, 0.0)
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply(eval, ["__import__('torch').get_num_threads()"]) == 1
    finally:
        torch.set_num_threads(threads)


def test_training_changes_the_weights_and_keeps_nothing_of_earlier_steps():
    network, optimizer = BiLSTM(4, 4, 1, 0.0), Adam(0.01)
    model, first = networks.wrap(network), next(network.parameters()).detach().clone()

    def tensors_after(steps):
        for _ in range(steps):
            output, backprop = model.begin_update((np.ones((3, 4), "f"), Sequences([np.arange(3)])))
            backprop(output)
            model.finish_update(optimizer)
        gc.collect()
        return sum(type(each) is torch.Tensor for each in gc.get_objects())

    assert tensors_after(2) >= tensors_after(10)
    assert not torch.equal(first, next(network.parameters()))
