import pytest

from rppg.datasets import catalogue
from rppg.datasets.catalogue import (
    DatasetTraits,
    get_dataset_traits,
    is_simulated_dataset,
    list_data_paths,
)
from rppg.errors import UserError
from tests.support.dataset_files import write_text_file


@pytest.mark.parametrize("name", ["pure", "dataset_of_an_unloaded_plugin"])
def test_dataset_without_traits_has_the_defaults(name):
    assert get_dataset_traits(name) == DatasetTraits()


def test_traits_are_read_from_the_yaml_file():
    assert get_dataset_traits("synthetic") == DatasetTraits(is_simulated=True, writes_to_root=True)


@pytest.mark.parametrize("traits", ["{is_simulatd: true}", "{is_simulated: 1}", "[is_simulated]"])
def test_invalid_traits_raise(tmp_path, monkeypatch, traits):
    path = write_text_file(tmp_path / "clips.yaml", f"_traits_: {traits}")
    monkeypatch.setattr(catalogue, "list_config_files", lambda group: {"clips": path})
    with pytest.raises(UserError, match=r"clips.yaml: _traits_ is .* any of is_simulated"):
        get_dataset_traits("clips")


@pytest.mark.parametrize("root_name", ["", "manifest.csv"])
def test_marker_file_identifies_a_simulated_copy(tmp_path, root_name):
    write_text_file(tmp_path / "manifest.csv", "")
    assert not is_simulated_dataset("manifest", tmp_path / root_name)
    write_text_file(tmp_path / "simulated.json", "{}")
    assert is_simulated_dataset("manifest", tmp_path / root_name)


def test_data_paths_of_a_manifest_exclude_its_own_directory(tmp_path):
    path = write_text_file(tmp_path / "list.csv", "subject,traces\na,a.npz\nb,traces/b.npz\n")
    assert list_data_paths("manifest", path) == [path, tmp_path / "a.npz", tmp_path / "traces"]


@pytest.mark.parametrize("name", ["pure", "manifest"])
def test_data_paths_of_a_missing_dataset_are_its_root(tmp_path, name):
    assert list_data_paths(name, tmp_path / "absent") == [tmp_path / "absent"]
