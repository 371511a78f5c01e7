"""rppg-convert on unknown weights files and on released ones."""

import hashlib
import pickle
from types import SimpleNamespace

import pytest
import torch

from rppg.checkpoints import releases
from rppg.checkpoints.checkpoint import Checkpoint
from rppg.config.schema import DatasetConfig
from rppg.files import read_yaml, write_yaml
from rppg.preprocessing.subjects import compute_subject_namespace
from tests.support import golden
from tests.support.faults import MaliciousPickle
from tests.support.training import assert_no_local_path

RELEASES = read_yaml(releases.RELEASES_PATH)


@pytest.fixture(scope="module")
def toolbox_path(tmp_path_factory):
    """FactorizePhys weights as rPPG-Toolbox saves them, from inside DataParallel."""
    state_dict = golden.generate_state_dict("factorizephys")
    path = tmp_path_factory.mktemp("toolbox") / "epoch=9, PURE.pth"
    torch.save({f"module.{name}": value for name, value in state_dict.items()}, path)
    return path


class TestConvertedCheckpoint:
    @pytest.fixture(scope="class")
    @classmethod
    def overrides(cls, toolbox_path):
        return [
            f"weights={toolbox_path}",
            "model=factorizephys",
            "model.nmf_steps=4",
            "dataset=pure",
        ]

    @pytest.fixture(scope="class")
    @classmethod
    def used_cli(cls, create_cli, overrides):
        cli = create_cli()
        cli.run("convert", *overrides)
        return cli

    def test_output_matches_the_reference(self, used_cli):
        model = Checkpoint.load(used_cli.output / "model.ckpt").build_model()
        _, arguments = golden.build_reference_case("factorizephys")
        golden.assert_output_matches(
            model, arguments, golden.load_outputs("factorizephys")["output"]
        )

    def test_file_contains_no_local_path(self, used_cli, tmp_path):
        assert_no_local_path(used_cli.output / "model.ckpt", tmp_path)

    def test_same_conversion_can_be_repeated(self, used_cli, overrides):
        assert (used_cli.run("convert", *overrides).directory / "model.ckpt").exists()

    def test_other_conversion_cannot_replace_the_file(self, used_cli, overrides):
        assert "another job" in used_cli.run_expecting_error(
            "convert", *overrides, "model.fsam=false"
        )


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ([], "its model=NAME"),
        (["model=physnet"], "does not match this model: network.0.0.weight is missing"),
        (["model=factorizephys", "model.channels=1"], "[8, 3, 3, 3, 3], expected [8, 1, 3, 3, 3]"),
        (["model=wsfg"], "no counterpart"),
    ],
)
def test_wrong_model_is_rejected(cli, toolbox_path, overrides, expected):
    overrides = [f"weights={toolbox_path}", "dataset=pure", *overrides]
    assert expected in cli.run_expecting_error("convert", *overrides)
    assert not cli.output.exists()


def test_unconverted_weights_are_not_a_checkpoint(cli, toolbox_path):
    assert "rppg-convert" in cli.run_expecting_error("evaluate", f"checkpoint={toolbox_path}")


def test_nested_state_dict_is_rejected(cli, tmp_path):
    content = {"state_dict": golden.generate_state_dict("factorizephys"), "epoch": 3}
    torch.save(content, path := tmp_path / "weights.pth")
    overrides = [f"weights={path}", "model=factorizephys", "dataset=pure"]
    assert "not a plain state dict" in cli.run_expecting_error("convert", *overrides)
    assert not cli.output.exists()


def test_conversion_runs_no_code_from_the_file(cli, tmp_path):
    path, marker_path = tmp_path / "weights.pth", tmp_path / "marker"
    path.write_bytes(pickle.dumps(MaliciousPickle(marker_path), protocol=2))
    overrides = [f"weights={path}", "model=factorizephys", "dataset=pure"]
    assert "is corrupt" in cli.run_expecting_error("convert", *overrides)
    assert not marker_path.exists()
    assert not cli.output.exists()


class TestReleasedFile:
    @pytest.fixture(scope="class")
    @classmethod
    def weights_path(cls, tmp_path_factory):
        """Generated weights under the name of a released file, whose hash differs."""
        path = tmp_path_factory.mktemp("release") / "UBFC-rPPG_EfficientPhys.pth"
        torch.save(golden.generate_state_dict("efficientphys"), path)
        return path

    @pytest.fixture
    def register_release(self, weights_path, tmp_path, monkeypatch):
        """Give the generated file the entry of a released file, which cannot be distributed."""

        def register_file(file_name):
            (entry,) = (entry for entry in RELEASES.values() if entry["file"] == file_name)
            sha256 = hashlib.sha256(weights_path.read_bytes()).hexdigest()
            write_yaml(tmp_path / "released.yaml", {sha256: entry})
            monkeypatch.setattr(releases, "RELEASES_PATH", tmp_path / "released.yaml")
            return f"weights={weights_path}"

        return register_file

    @pytest.mark.parametrize("overrides", [[], ["model=efficientphys", "dataset=ibvp"]])
    def test_training_config_is_applied(self, cli, register_release, overrides, capsys):
        job = cli.run("convert", register_release("iBVP_EfficientPhys.pth"), *overrides)
        input_spec = Checkpoint.load(job.directory / "model.ckpt").build_model().input
        assert (input_spec.normalisation, input_spec.is_differenced) == ("raw", False)
        assert (input_spec.clip_frames, job.config["dataset"]["name"]) == (160, "ibvp")
        assert "Recognised the released iBVP_EfficientPhys.pth" in capsys.readouterr().out

    @pytest.mark.parametrize(
        "override", ["model=tscan", "model.normalisation=standardised", "dataset=pure"]
    )
    def test_contradicting_override_is_rejected(self, cli, register_release, override):
        weights = register_release("iBVP_EfficientPhys.pth")
        assert f"{override} contradicts" in cli.run_expecting_error("convert", weights, override)
        assert not cli.output.exists()

    def test_unimplemented_network_is_named(self, cli, register_release):
        message = cli.run_expecting_error("convert", register_release("PURE_iBVPNet.pth"))
        assert "no iBVPNet model" in message

    @pytest.mark.parametrize(
        ("file_name", "overrides", "excluded_datasets"),
        [
            ("PURE_EfficientPhys.pth", [], {"pure"}),
            ("PURE_EfficientPhys.pth", ["dataset=manifest"], {"pure", "manifest"}),
            ("BP4D_PseudoLabel_EfficientPhys.pth", [], set()),
        ],
    )
    def test_only_the_training_dataset_is_excluded(
        self, cli, register_release, file_name, overrides, excluded_datasets
    ):
        job = cli.run("convert", register_release(file_name), *overrides)
        checkpoint = Checkpoint.load(job.directory / "model.ckpt")
        for name in ("pure", "ubfc", "manifest"):
            namespace = compute_subject_namespace(DatasetConfig(name=name))
            cohort = SimpleNamespace(subject_namespace=namespace, subjects=["01"], fingerprints=[])
            expected = {"01"} if name in excluded_datasets else set()
            assert checkpoint.find_training_subjects(cohort) == expected

    def test_unknown_hash_prints_the_assumed_config(self, cli, weights_path, capsys):
        overrides = ["model=efficientphys", "dataset=ibvp", "model.clip_frames=160"]
        cli.run("convert", f"weights={weights_path}", *overrides)
        output = capsys.readouterr().out
        assert "are assumed" in output
        assert "model.normalisation=standardised" in output
        assert "model.clip_frames" not in output
