"""A user's package adds a LightningModule, callbacks and a DataModule."""

import pytest

from tests.support.training import ONE_EPOCH_OVERRIDES, read_history

SOURCE = """
from pytorch_lightning import Callback

from rppg.datamodules.base import RPPGDataModule
from rppg.datamodules.splits import Split
from rppg.modules.rate import RateModule


class ScaledModule(RateModule):
    def __init__(self, model, scale, **components):
        super().__init__(model, **components)
        self.scale = scale

    def compute_loss(self, batch):
        loss, metrics = super().compute_loss(batch)
        return self.scale * loss, metrics | {"unscaled_loss": loss}


class ConstantLogger(Callback):
    def __init__(self, value):
        self.value = value

    def on_train_epoch_end(self, trainer, pl_module):
        pl_module.log("constant", self.value)


class FixedDataModule(RPPGDataModule):
    @classmethod
    def create_standard_splits(cls, cohort, test_cohort, seed):
        return [Split(["ann", "di"], ["bo"], ["cy"])]
"""
FILES = {
    "__init__.py": "",
    "parts.py": SOURCE,
    "conf/module/scaled.yaml": "name: scaled\n_target_: trainlab.parts.ScaledModule\nscale: 1.0",
    "conf/callbacks/constant.yaml": (
        "name: constant\n_target_: trainlab.parts.ConstantLogger\nvalue: 1.0"
    ),
    "conf/callbacks/invalid.yaml": "name: invalid\n_target_: torch.nn.Identity",
    "conf/dataset/lab.yaml": (
        "defaults: [manifest@_here_, _self_]\nname: lab\n"
        "_target_: rppg.datasets.manifest.read_manifest\n"
        "_datamodule_: trainlab.parts.FixedDataModule"
    ),
}


@pytest.fixture(scope="module")
def overrides(tmp_path_factory, manifest):
    package_directory = tmp_path_factory.mktemp("plugin") / "trainlab"
    for name, text in FILES.items():
        (package_directory / name).parent.mkdir(parents=True, exist_ok=True)
        (package_directory / name).write_text(text)
    dataset_overrides = ["dataset=lab", f"dataset.root={manifest}", "split=standard"]
    return [f"package={package_directory}", *dataset_overrides, *ONE_EPOCH_OVERRIDES]


@pytest.fixture(scope="module")
def job(create_cli, overrides):
    components = ["module=scaled", "module.scale=2", "callbacks=constant", "callbacks.value=7.0"]
    return create_cli().run("train", *overrides, *components)


def test_module_defines_the_objective(job):
    epoch = read_history(job.directory).iloc[0]
    assert epoch.train_loss == pytest.approx(2 * epoch.train_unscaled_loss)
    assert epoch.val_loss == pytest.approx(2 * epoch.val_unscaled_loss)


def test_value_logged_by_a_callback_is_in_the_history(job):
    assert read_history(job.directory).constant.tolist() == [7]


def test_datamodule_defines_the_standard_split(job):
    assert job.config["subjects"] == {"train": ["ann", "di"], "val": ["bo"], "test": ["cy"]}


def test_target_that_is_not_a_callback_is_rejected(cli, overrides):
    message = cli.run_expecting_error("train", *overrides, "callbacks=invalid")
    assert "callbacks=invalid returned Identity()" in message
