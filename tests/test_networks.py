import pytest
import torch

from spacy_bitrerank import networks
from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.parsing.bilstm import BiLSTM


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
