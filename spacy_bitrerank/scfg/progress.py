"""How long jobs report their progress without knowing how it is shown."""

from collections.abc import Callable, Iterable

#: Takes the steps of a job and its name, and yields the steps, as `tqdm` does.
Progress = Callable[[Iterable, str], Iterable]


def quiet(steps: Iterable, _name: str) -> Iterable:
    return steps
