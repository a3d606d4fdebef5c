"""How long jobs report their progress without knowing how it is shown."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

#: Takes the steps of a job and its name, and yields the steps, as `tqdm` does.
Progress = Callable[[Iterable, str], Iterable]


def quiet(steps: Iterable, _name: str) -> Iterable:
    return steps


@dataclass
class Counted:
    """Steps that are made one at a time, and how many there will be."""

    steps: Iterable
    size: int

    def __iter__(self) -> Iterator:
        return iter(self.steps)

    def __len__(self) -> int:
        return self.size
