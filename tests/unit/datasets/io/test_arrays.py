import h5py
import numpy as np
import pytest

from rppg.datasets.io.arrays import read_hdf5_series
from rppg.errors import UserError
from tests.support.dataset_files import write_hdf5_file


@pytest.fixture
def valid_path(tmp_path):
    return write_hdf5_file(tmp_path / "valid.h5", ppg=np.arange(40.0))


def test_external_link_is_not_followed(tmp_path, valid_path):
    path = write_hdf5_file(tmp_path / "link.h5", ppg=h5py.ExternalLink(valid_path, "ppg"))
    with pytest.raises(UserError, match="contains no array ppg"):
        read_hdf5_series(path, "ppg")


def test_text_array_raises(tmp_path):
    with pytest.raises(UserError, match="ppg contains no numbers"):
        read_hdf5_series(write_hdf5_file(tmp_path / "text.h5", ppg="text"), "ppg")


def test_truncated_file_raises_with_the_expected_size(valid_path):
    content = valid_path.read_bytes()
    valid_path.write_bytes(content[:-100])
    with pytest.raises(UserError, match=f"truncated.*{len(content)}"):
        read_hdf5_series(valid_path, "ppg")
