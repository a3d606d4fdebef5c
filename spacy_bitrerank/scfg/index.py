"""A hash table that numbers 64-bit keys, for use both from Python and inside kernels."""

import numpy as np

from .kernels import in_place, inlined

ABSENT = -1
_SLOT = np.dtype([("key", np.int64), ("id", np.int32)])
SEED = np.uint64(0x243F6A8885A308D3)
GOLDEN, _ODD = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)
_LOW_HALF = 0xFFFFFFFF
_MAX_LOAD = 0.6


def pack(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    """One key for each pair of 32-bit numbers. Keys sort as the pairs do, if none is negative."""
    return (high.astype(np.int64) << 32) | (low.astype(np.int64) & _LOW_HALF)


def unpack(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


@inlined
def mix(state: np.ndarray, value: np.ndarray) -> np.ndarray:
    """One step of a 64-bit hash. `mix.py_func` does it for whole arrays."""
    state = state * GOLDEN + value
    state = (state ^ (state >> np.uint64(32))) * _ODD
    return state ^ (state >> np.uint64(29))


@inlined
def _place(slots: np.ndarray, key: int) -> int:
    """The slot that holds `key`, or else the free one where it belongs."""
    mixed = np.uint64(key) * GOLDEN
    mixed = (mixed ^ (mixed >> np.uint64(32))) * GOLDEN
    place = int(np.int64(((mixed >> np.uint64(32)) * np.uint64(len(slots))) >> np.uint64(32)))
    while slots[place].id != ABSENT and slots[place].key != key:
        place = place + 1 if place + 1 < len(slots) else 0
    return place


@inlined
def find_pair(slots: np.ndarray, high: int, low: int) -> int:
    """The number of the key that `pack` makes of a pair, or ABSENT."""
    return slots[_place(slots, (np.int64(high) << 32) | (np.int64(low) & _LOW_HALF))].id


@inlined
def find_sorted(keys: np.ndarray, key: np.uint64) -> int:
    """The first place of a key among sorted ones, or ABSENT."""
    low, size = 0, len(keys)
    while size > 1:
        half = size // 2
        low, size = low + half * (keys[np.uint64(low + half - 1)] < key), size - half
    return low if size and keys[low] == key else ABSENT


@in_place
def _find_all(slots: np.ndarray, keys: np.ndarray, ids: np.ndarray) -> None:
    for i in range(len(keys)):
        ids[i] = slots[_place(slots, keys[i])].id


@in_place
def _add_all(slots: np.ndarray, size: int, keys: np.ndarray, ids: np.ndarray) -> int:
    for i in range(len(keys)):
        slot = slots[_place(slots, keys[i])]
        if slot.id == ABSENT:
            slot.key, slot.id = keys[i], size
            size += 1
        ids[i] = slot.id
    return size


class Index:
    """Numbers keys from 0 in the order of their first appearance."""

    def __init__(self, room: int = 0) -> None:
        self._size = 0
        self._allocate(room)

    def __len__(self) -> int:
        return self._size

    def add(self, keys: np.ndarray) -> np.ndarray:
        """The number of each key, new or not."""
        if self._size + len(keys) > _MAX_LOAD * len(self.slots):
            known = self.keys()
            self._allocate(max(self._size + len(keys), 2 * self._size))
            _add_all(self.slots, 0, known, np.empty(len(known), np.int32))
        ids = np.empty(len(keys), np.int32)
        self._size = _add_all(self.slots, self._size, keys, ids)
        return ids

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The number of each key, or ABSENT."""
        ids = np.empty(len(keys), np.int32)
        _find_all(self.slots, keys, ids)
        return ids

    def keys(self) -> np.ndarray:
        """The keys in the order of their numbers."""
        used = self.slots[self.slots["id"] != ABSENT]
        keys = np.empty(self._size, np.int64)
        keys[used["id"]] = used["key"]
        return keys

    def _allocate(self, room: int) -> None:
        self.slots = np.zeros(int(room / _MAX_LOAD) + 2, _SLOT)
        self.slots["id"] = ABSENT
