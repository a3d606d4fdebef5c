import gc

import pytest

from spacy_bitrerank.garbage import not_collecting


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
