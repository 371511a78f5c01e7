"""`--cfg` with a sweep file."""

import pytest
import yaml

from tests.support.processes import call_command


def test_cfg_prints_each_variant_of_a_sweep_file(capsys):
    with pytest.raises(SystemExit, match=r"^0$"):
        call_command("train", ["sweep=wsfg_transform", "--cfg"])
    configs = yaml.safe_load_all(capsys.readouterr().out)
    assert [config["model"]["transform"] for config in configs] == ["swt", "dwt"]
