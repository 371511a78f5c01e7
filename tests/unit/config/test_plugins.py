"""Registering a user's package."""

import os
import sys

import pytest

from rppg.config.plugins import register_plugins
from rppg.config.registry import list_config_files
from rppg.errors import UserError
from tests.support.manual import write_package


def test_the_options_of_a_package_exist_only_inside_the_block(tmp_path):
    with register_plugins([str(write_package(tmp_path))], []):
        assert "centroid" in list_config_files("readout")
    assert "centroid" not in list_config_files("readout")


def test_the_process_state_is_restored_after_an_error(tmp_path):
    expected = dict(os.environ), list(sys.path)
    with pytest.raises(KeyError), register_plugins([str(write_package(tmp_path))], []):
        raise KeyError
    assert (dict(os.environ), sys.path) == expected


def test_a_directory_whose_name_imports_other_code_is_rejected(tmp_path):
    package = write_package(tmp_path).rename(tmp_path / "json")
    with pytest.raises(UserError, match="Rename one"), register_plugins([str(package)], []):
        pass


def test_an_unknown_package_is_rejected():
    with (
        pytest.raises(UserError, match="neither an installed package"),
        register_plugins(["no_such_lab"], []),
    ):
        pass
