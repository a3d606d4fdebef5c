"""How long jobs report their progress without knowing how it is shown."""

from collections.abc import Callable, Iterable, Sequence

#: Takes the steps of a job and its name, and yields the steps, as `tqdm` does.
Progress = Callable[[Sequence, str], Iterable]


def quiet(steps: Sequence, _name: str) -> Iterable:
    return steps
