"""Composing a config from the files in conf/ and overrides."""

import pytest

from rppg.commands.composition import compose_config, compose_job_config, list_group_options
from rppg.commands.overrides import parse_overrides
from rppg.paths import CONF_DIR

OPTIONS_BY_GROUP = {
    path.name: list_group_options(path.name)
    for path in sorted(CONF_DIR.iterdir())
    if path.is_dir() and path.name not in ("sweep", "experiment")
}


@pytest.mark.parametrize("index", range(max(map(len, OPTIONS_BY_GROUP.values()))))
def test_every_option_composes(index):
    """Each case selects another option of every group, so that the cases cover all options."""
    selected = {group: names[index % len(names)] for group, names in OPTIONS_BY_GROUP.items()}
    overrides = parse_overrides([f"{group}={name}" for group, name in selected.items()])
    config = compose_config("train", overrides)
    expected = {group: selected[group] for group in selected.keys() - {"recipe", "trainer"}}
    assert {group: (config[group] or {"name": "none"})["name"] for group in expected} == expected


@pytest.mark.parametrize("name", list_group_options("experiment"))
def test_every_experiment_changes_the_default_config(name):
    assert compose_job_config(f"experiment={name}") != compose_job_config()


@pytest.mark.parametrize(
    "path", ["/data/成大", "/data (1)/x", "/a,b", "/e/epoch=3.ckpt", "/${x}/[y]", "/o'k"]
)
def test_a_path_is_taken_verbatim(path):
    config = compose_job_config("dataset=pure", f"data_dir={path}", f"output={path}")
    assert (str(config.runtime.output), str(config.data.dataset.root)) == (path, f"{path}/pure")


def test_subject_names_that_look_like_numbers_stay_strings():
    split = compose_job_config("split=fixed", "split.test=[1_0,01,7]", "split.val=[]").data.split
    assert (split.test, split.val) == (["1_0", "01", "7"], [])


def test_an_added_key_may_be_interpolated():
    config = compose_job_config("+rate=0.25", "optimizer.lr=${rate}")
    assert config.training.optimizer.arguments["lr"] == 0.25


def test_the_config_contains_no_import_path():
    assert "rppg." not in str(compose_config("train", parse_overrides(["dataset=pure"])))


def test_the_cwt_paper_experiment_sets_the_values_of_each_group():
    config = compose_job_config("experiment=cwt_paper", "dataset=pure", "test_dataset=ubfc")
    pure, ubfc = config.datasets
    assert (ubfc.arguments["nominal_fps"], ubfc.arguments["repair_wrap"]) == (30, False)
    assert (ubfc.max_reference_sd_bpm, ubfc.train_range_bpm) == (15, [50, 130])
    assert pure.train_range_bpm is None
    assert config.data.protocol.reference == "oximeter"
    assert config.model.architecture.arguments["precision"] == 10
