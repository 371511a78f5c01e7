"""Commands with a package outside the repository, as docs/extending.md describes it."""

import shutil

import pytest
import torch

from tests.support.commands import FAST_TRAINING_OVERRIDES, get_manifest_overrides
from tests.support.manual import create_plugin_package

FAST_SCORING_OVERRIDES = ["diagnostics=false", "report=false"]


@pytest.fixture
def package(tmp_path):
    with create_plugin_package(tmp_path) as path:
        yield path


@pytest.fixture(scope="module")
def plugin_job(create_cli, manifest, tmp_path_factory):
    """A job that was trained with the package's readout."""
    with create_plugin_package(tmp_path_factory.mktemp("plugin")) as package:
        return create_cli().run(
            "train",
            f"package={package}",
            "readout=centroid",
            *get_manifest_overrides(manifest),
            *FAST_TRAINING_OVERRIDES,
            *FAST_SCORING_OVERRIDES,
            "trainer.max_epochs=1",
        )


def test_a_checkpoint_stores_no_import_path(plugin_job):
    content = torch.load(plugin_job.directory / "model.ckpt", weights_only=True)
    assert "mylab" not in str(content["settings"])


def test_a_checkpoint_needs_its_package(cli, plugin_job):
    message = cli.run_expecting_error("evaluate", f"checkpoint={plugin_job.directory}/model.ckpt")
    assert "no readout named 'centroid'" in message
    assert "package=NAME" in message


def test_the_config_directory_may_be_outside_the_package(cli, plugin_job, package, tmp_path):
    config_directory = shutil.move(package / "conf", tmp_path / "elsewhere")
    evaluation = cli.run(
        "evaluate",
        f"package={package}",
        f"--config-dir={config_directory}",
        f"checkpoint={plugin_job.directory}/model.ckpt",
        *FAST_SCORING_OVERRIDES,
    )
    assert evaluation.windows.hr_bpm.equals(plugin_job.windows.hr_bpm)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("gap", "name: gap\n_target_: mylab.models.Centroid", "Rename it"),
        ("other", "name: centroid\n_target_: mylab.models.Centroid", "`name: other`"),
        ("other", "name: other\n_target_: mylab.models.Typo", "cannot be imported"),
        ("other", "name: other", "needs `_target_`"),
        ("other", "name: [other", "other.yaml"),
        ("other", "name: other\n_target_: mylab.models.Centroid\nextra: 1", "cannot take"),
    ],
)
def test_an_invalid_config_file_is_reported(cli, package, manifest, name, text, expected):
    (package / "conf" / "readout" / f"{name}.yaml").write_text(text)
    overrides = [f"package={package}", *get_manifest_overrides(manifest), f"readout={name}"]
    assert expected in cli.run_expecting_error("train", *overrides)


def test_an_argument_without_an_annotation_must_have_the_type_of_its_default(cli, package):
    overrides = [f"package={package}", "model=skin_net", "model.width=wide"]
    assert "model.width is 'wide'" in cli.run_expecting_error("train", *overrides)
