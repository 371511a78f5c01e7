"""The parts of train.py that run no job."""

from rppg.commands.composition import compose_config
from rppg.commands.overrides import parse_overrides
from rppg.commands.train import restrict_search_space
from rppg.config.commands import TrainConfig


def test_an_override_removes_its_key_from_the_search_space():
    overrides = parse_overrides(["search=cwt", "readout=dense", "optimizer.lr=0.1", "batch_size=4"])
    search = TrainConfig.from_mapping(compose_config("train", overrides)).search
    space = restrict_search_space(search, overrides).space
    assert set(space) == {"readout.dropout.low", "readout.dropout.high"}
