import numpy as np
import pytest
import torch

from spacy_bitrerank.parsing.bilstm import BiLSTM, Sequences


@pytest.mark.parametrize("lengths", [[1], [3, 7, 5], [400, 401, 1234]])
@torch.no_grad()
def test_padding_and_windows_leave_each_sequence_as_torch_reads_it_alone(lengths):
    torch.manual_seed(0)
    ours, theirs = BiLSTM(3, 8, 1, 0.5), torch.nn.LSTM(3, 4, bidirectional=True)
    backwards = {f"{name}_reverse": value for name, value in ours.backwards[0].state_dict().items()}
    theirs.load_state_dict(ours.forwards[0].state_dict() | backwards)
    vectors = torch.randn(sum(lengths), 3)
    rows = np.split(np.arange(len(vectors)), np.cumsum(lengths)[:-1])
    expected = torch.cat([theirs(vectors[each])[0] for each in rows])
    assert torch.allclose(ours(vectors, Sequences(rows)), expected, atol=1e-5)
