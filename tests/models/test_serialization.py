import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import trustgraph as tg
from tests.models.reference import parse_dataset
from trustgraph.models import serialization


@pytest.fixture
def saved_model(tmp_path):
    data = parse_dataset("a:x=1,y=2 7:x=2,y=4,z=5 a>c")
    names = pd.DataFrame({"id": ["a", 7], "name": ["Åsa", "Seven"]})
    model = tg.UpTrust(k=3).fit(tg.Dataset(data.ratings.assign(time=1e9), data.trust, users=names))
    serialization.save_model(model, tmp_path / "model", metadata={"change_token": 3})
    return model, tmp_path / "model"


def test_model_file_preserves_data_names_and_metadata(saved_model):
    model, path = saved_model
    data = tg.load_model(path).data
    assert_frame_equal(data.ratings, model.data.ratings)
    assert (len(data.as_stated().trust), len(data.trust)) == (1, 3)
    assert data.names == ({"a": "Åsa", 7: "Seven"}, {})
    assert serialization.read_metadata(path) == {"change_token": 3}
    assert path.stat().st_mode & 0o777 == 0o600
    assert list(path.parent.iterdir()) == [path]


def test_corrupt_byte_is_rejected_or_has_no_effect(saved_model):
    model, path = saved_model
    content, rejected_count = path.read_bytes(), 0
    for offset in range(0, len(content), 97):
        path.write_bytes(content[:offset] + bytes([content[offset] ^ 0x55]) + content[offset + 1 :])
        try:
            assert_frame_equal(tg.load_model(path).recommend("a"), model.recommend("a"))
        except tg.TrustGraphError as error:
            assert "corrupt" in str(error)
            rejected_count += 1
    assert rejected_count > 30


def test_load_model_rejects_other_files_and_pickles(saved_model):
    _, path = saved_model
    pickled = io.BytesIO()
    np.savez(pickled, **dict(np.load(path)) | {"learned/x": np.array([{}], object)})
    for content in (b"", b"user,item\n", path.read_bytes()[:-40], pickle.dumps({}), pickled.getvalue()):
        path.write_bytes(content)
        with pytest.raises(tg.TrustGraphError, match="corrupt or is not a trustgraph model"):
            tg.load_model(path)


def test_load_model_rejects_newer_format(saved_model, monkeypatch):
    monkeypatch.setattr(serialization, "FORMAT_VERSION", 0)
    with pytest.raises(tg.TrustGraphError, match=r"format 2.*Upgrade"):
        tg.load_model(saved_model[1])


def test_error_names_missing_path(saved_model):
    model, path = saved_model
    for function in (model.save, tg.load_model):
        with pytest.raises(tg.TrustGraphError, match="absent/model: No such file"):
            function(path.parent / "absent" / "model")


@pytest.mark.parametrize(
    ("name", "column", "value"),
    [
        ("uptrust", "rating", 2.5),
        ("rating-blend", "rating", 2.855285),
        ("link-blend", "score", 0.05622427),
        ("rrmc", "score", -0.5339919),
    ],
)
def test_format_1_file_gives_original_predictions(name, column, value):
    path = Path(__file__).with_name("format_1") / f"{name}.model"
    model = tg.load_model(path)
    best = model.recommend("a") if column == "rating" else model.suggest_trust("a")
    assert best[column].tolist() == [pytest.approx(value, rel=1e-5)]
    data = serialization.load_dataset(path)
    assert (len(data.ratings), len(data.stated), data.names[0]) == (14, 3, {7: "Seven"})
