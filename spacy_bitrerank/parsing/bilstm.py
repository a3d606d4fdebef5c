"""A stacked bidirectional LSTM that reads each sentence on its own."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from ..networks import Network, drop, training_precision
from .padding import padded_groups

GROUP_CELLS = 2048
#: A longer sequence, such as unsegmented text, is read in windows with context on both sides.
WINDOW, CONTEXT = 400, 50


@dataclass
class Sequences:
    """The rows of the input that make up each sentence. Other rows come out as zeros."""

    rows: list[np.ndarray]


class BiLSTM(Network):
    def __init__(self, inputs: int, width: int, depth: int, dropout: float) -> None:
        super().__init__()
        self.width = width
        self.dropout = dropout
        sizes = [inputs] + [width] * (depth - 1)
        # Torch's own bidirectional LSTM reads padding, and its packed one is slow on a CPU.
        self.forwards = nn.ModuleList(nn.LSTM(size, width // 2) for size in sizes)
        self.backwards = nn.ModuleList(nn.LSTM(size, width // 2) for size in sizes)

    def forward(self, vectors: Tensor, batch: Sequences) -> Tensor:
        encoded = vectors.new_zeros(len(vectors), self.width)
        starts = [(rows, start) for rows in batch.rows for start in range(0, len(rows), WINDOW)]
        windows = [rows[max(0, at - CONTEXT) : at + WINDOW + CONTEXT] for rows, at in starts]
        for places, padded, lengths in padded_groups(windows, GROUP_CELLS):
            rows, length = self.tensor(padded.T), self.tensor(lengths)  # (time, sentence)
            time = self.tensor(np.arange(len(rows)))[:, None]
            real = time < length
            mirror = torch.where(real, length - 1 - time, time) * len(length)
            mirror = (mirror + self.tensor(np.arange(len(length)))).flatten()
            states = self._encode(vectors[rows], mirror)
            first = self.tensor([min(starts[place][1], CONTEXT) for place in places])
            own = real & (first <= time) & (time < first + WINDOW)
            encoded.index_copy_(0, rows[own], states[own].float())
        return encoded

    def _encode(self, states: Tensor, mirror: Tensor) -> Tensor:
        def reverse(states: Tensor) -> Tensor:
            return states.flatten(0, 1).index_select(0, mirror).view(states.shape)

        with training_precision():
            for depth, (ahead, back) in enumerate(zip(self.forwards, self.backwards, strict=True)):
                below = states
                states = drop(states, self.dropout, (1, *states.shape[1:]))
                states = torch.cat([ahead(states)[0], reverse(back(reverse(states))[0])], dim=2)
                if depth:
                    states = states + below
            return drop(states, self.dropout, (1, *states.shape[1:]))
