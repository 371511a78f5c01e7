"""The reports of a single job and of its attribution, for the model of docs/extending.md."""

import pytest

from tests.support.manual import create_plugin_package

TRAINING_OVERRIDES = [
    "model=skin_net",
    "loss=cosine",
    "dataset.n_subjects=3",
    "dataset.duration_s=11",
    "dataset.size_px=96",
    "protocol.margin_s=0",
    "trainer.max_epochs=1",
    "trainer.limit_train_batches=1",
    "workers=1",
]


@pytest.fixture(scope="module")
def package_override(tmp_path_factory):
    with create_plugin_package(tmp_path_factory.mktemp("plugin")) as package:
        yield f"package={package}"


@pytest.fixture(scope="module")
def job(create_cli, package_override):
    return create_cli().run("train", package_override, *TRAINING_OVERRIDES)


def test_job_report_shows_the_waveforms(job):
    assert 'id="waveforms"' in (job.directory / "report.html").read_text()


def test_attribution_report_has_figures(cli, package_override, job):
    overrides = [f"checkpoint={job.directory / 'model.ckpt'}", "max_clips=1", "steps=2"]
    output = cli.run("explain", package_override, *overrides, "chance=false")
    assert "<img" in (output.directory / "report.html").read_text()
