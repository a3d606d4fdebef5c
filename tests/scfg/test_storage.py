import json
import zipfile

import numpy as np
import pytest

from spacy_bitrerank.errors import BitrerankError
from spacy_bitrerank.scfg import storage


def read(path, field="values"):
    with storage.read_model(path) as fields:
        return fields[field]


@pytest.fixture
def path(tmp_path):
    storage.write_model(tmp_path / "m.zip", {}, {"values": np.arange(600).reshape(200, 3)})
    return tmp_path / "m.zip"


def test_round_trip(path):
    assert np.array_equal(read(path), np.arange(600).reshape(200, 3))


def test_a_newer_format_says_to_upgrade(path, monkeypatch):
    monkeypatch.setattr(storage, "FORMAT", storage.FORMAT - 1)
    with pytest.raises(BitrerankError, match="m.zip: this model has format .* Upgrade"):
        read(path)


def test_no_damaged_byte_gives_wrong_values_or_a_traceback(path):
    whole, refused = path.read_bytes(), 0
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        try:
            assert np.array_equal(read(path).ravel(), np.arange(600))
        except BitrerankError as error:
            refused += "m.zip: this model file is damaged" in str(error)
    assert refused > len(whole) / 2


def test_missing_field_and_missing_file(path):
    with pytest.raises(BitrerankError, match="damaged"):
        read(path, "other")
    with pytest.raises(BitrerankError, match="no such model file"):
        read(path.with_name("absent.zip"))


def test_an_array_of_python_objects_is_refused(path):
    with zipfile.ZipFile(path, "w") as archive:
        header = {"format": storage.FORMAT, "fields": {}, "arrays": {"values": ["|O", [1]]}}
        archive.writestr("header.json", json.dumps(header))
        archive.writestr("values", bytes(8))
    with pytest.raises(BitrerankError, match="damaged"):
        read(path)
