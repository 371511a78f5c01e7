import pytest
import torch

from rppg.checkpoints.checkpoint import BUNDLED_CHECKPOINT_PATH, Checkpoint
from rppg.checkpoints.local_paths import remove_local_paths
from rppg.errors import UserError
from tests.support.commands import STORED_DIRECTORY

RELEASED_PATHS = [
    STORED_DIRECTORY / "job" / "model.ckpt",
    STORED_DIRECTORY.parent / "released-ridge" / "ridge.ckpt",
]


@pytest.mark.parametrize("path", RELEASED_PATHS, ids=["job", "ridge"])
def test_released_checkpoint_survives_a_round_trip(path, tmp_path):
    Checkpoint.load(path).save(copy_path := tmp_path / "model.ckpt")
    expected, actual = (torch.load(file, weights_only=True) for file in (path, copy_path))
    torch.testing.assert_close(actual.pop("state_dict"), expected.pop("state_dict"), rtol=0, atol=0)
    assert actual == expected | {"settings": remove_local_paths(expected["settings"])}


@pytest.mark.parametrize(
    "changes",
    [
        {"unknown": 1},
        {"format": "1"},
        {"settings": {}},
        {"state_dict": {"weight": 1.0}},
        {"seen": [1]},
        {"rates_bpm": [60.0]},
        {"earlier": [{"source": "abc"}]},
        {"earlier": [{"source": "abc", "subjects": "ann"}]},
    ],
    ids=str,
)
def test_invalid_entry_is_rejected(changes, tmp_path):
    content = torch.load(RELEASED_PATHS[0], weights_only=True)
    torch.save(content | changes, path := tmp_path / "model.ckpt")
    with pytest.raises(UserError, match=r"is not a model\.ckpt of rppg-lab"):
        Checkpoint.load(path)


def test_bundled_checkpoint_contains_no_path():
    assert "/" not in str(torch.load(BUNDLED_CHECKPOINT_PATH, weights_only=True)["settings"])
