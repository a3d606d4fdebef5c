"""Starting a command without the spaCy plugins that its pipeline does not use."""

from collections.abc import Iterator
from contextlib import contextmanager

#: The bundles whose components all come from spaCy and this package.
_SELF_CONTAINED = ("zh-sm",)


@contextmanager
def plugins_for(model: str) -> Iterator[None]:
    """spaCy imports every installed plugin, and spacy-transformers is a fifth of the start-up.

    The switch is for the whole process, so only a command may use it, and never `load`.
    """
    from spacy.util import registry

    factories = registry._entry_point_factories
    was_on = factories.entry_points
    factories.entry_points = was_on and model not in _SELF_CONTAINED
    try:
        yield
    finally:
        factories.entry_points = was_on
