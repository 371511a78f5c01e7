import pytest

from rppg.errors import UserError
from rppg.simulate.dataset import read_synthetic
from rppg.simulate.randomised.dataset import read_varied

VARIED_ARGUMENTS = {
    "n_subjects": 1,
    "per_person": [0, 0, 1],
    "duration_s": 10.0,
    "hr_bpm": [60.0, 90.0],
    "pulseless_share": 0.0,
    "seed": 0,
}


@pytest.mark.parametrize(
    ("key", "value"),
    [("layout", "vipl"), ("n_conditions", 7), ("size_px", 32), ("hr_bpm", [60.0]), ("seed", "a")],
)
def test_synthetic_rejects_an_invalid_argument_by_key(tmp_path, key, value):
    with pytest.raises(UserError, match=f"dataset.{key}"):
        read_synthetic(None, tmp_path, 1, **{key: value})


@pytest.mark.parametrize(
    ("key", "value"),
    [("per_person", [1, 1]), ("n_subjects", 0), ("duration_s", 9.0), ("hr_bpm", [90.0, 60.0])],
)
def test_varied_rejects_an_invalid_argument_by_key(tmp_path, key, value):
    with pytest.raises(UserError, match=f"dataset.{key}"):
        read_varied(None, tmp_path, 1, **VARIED_ARGUMENTS | {key: value})
