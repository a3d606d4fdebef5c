import gc

import pytest

from spacy_bitrerank.garbage import not_collecting, paused


@pytest.mark.parametrize("is_enabled", [True, False])
@pytest.mark.parametrize("is_frozen", [True, False])
def test_the_collector_is_left_as_it_was(is_enabled, is_frozen):
    (gc.enable if is_enabled else gc.disable)()
    (gc.freeze if is_frozen else gc.unfreeze)()
    try:
        with pytest.raises(ValueError), not_collecting():
            assert not gc.isenabled()
            raise ValueError
        assert (gc.isenabled(), bool(gc.get_freeze_count())) == (is_enabled, is_frozen)
    finally:
        gc.unfreeze()
        gc.enable()


def test_a_pause_that_ends_as_another_begins_leaves_the_collector_on(monkeypatch):
    other, real = paused(), gc.isenabled
    other.__enter__()

    def isenabled():
        found = real()
        other.__exit__(None, None, None)
        return found

    try:
        with monkeypatch.context() as patch:
            patch.setattr(gc, "isenabled", isenabled)
            with paused():
                pass
        assert gc.isenabled()
    finally:
        gc.enable()
