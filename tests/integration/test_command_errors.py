"""An invalid command line gives a message that names the cause, and writes nothing."""

import pytest

from tests.support.commands import STORED_DIRECTORY, get_manifest_overrides

CHECKPOINT = f"checkpoint={STORED_DIRECTORY / 'job' / 'model.ckpt'}"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-m", "readuot=gap,dense"], "no config key readuot. Did you mean readout?"),
        (["readout=gpa"], "no readout named 'gpa'"),
        (["sweep=nothing"], "no sweep named 'nothing'"),
        (["package=no_such_lab"], "neither an installed package"),
        (["readout=gap,dense"], "readout has several values"),
        (["seed=abc"], "seed is 'abc'"),
        (["oops"], "not of the form key=value"),
        (["model.n_bins=77"], "model.n_bins is 77"),
        (["model.n_bins=many"], "model.n_bins is 'many'"),
        (["model.band_bpm=[50]"], "model.band_bpm is [50]"),
        (["readout.dropout=null"], "readout.dropout is None"),
        (["+model.depth=3"], "cannot take its config keys"),
        (["model._target_=os.getcwd"], "model._target_ cannot be overridden"),
        (["+dataset._datamodule_=os.getcwd"], "dataset._datamodule_ cannot be overridden"),
        (["trainer.max_epoch=3"], "no config key trainer.max_epoch"),
        (["trainer.precision=8"], "trainer.precision is 8; the value must be 'auto'"),
        (["trainer.max_epochs=ten"], "trainer.max_epochs is 'ten'"),
        (["trainer.accelerator=tpu"], "accelerator is 'tpu'"),
        (["dataset.train_range_bpm=[50]"], "train_range_bpm is [50]; the value must have at"),
        (["schedule.factor=2.0"], "Factor should be < 1.0"),
        (["hydra.run.dir=x"], "output=DIR"),
        (["loss=hybrid"], "compares waveforms"),
        (["batch_size=0"], "batch_size is 0"),
        (["trainer.devices=3", "trainer.accelerator=cpu"], "multiple of the 3 ranks"),
        (["fold=4"], "from 0 to 3, or all"),
        (["split=fixed", "split.test=[bo]", "split.train=[bo,cy]"], "bo would be in both"),
        (["dataset.exclude=[ann,bo]"], "too few subjects"),
        (["dataset.exclude=[zed]"], "['zed']"),
        (["logger=wandb", "logger.mode=loud"], "'offline' or 'online'"),
        (["logger=wandb", "logger.project=a/b"], "logger.project is 'a/b'"),
        (["logger=wandb", "+logger.save_dir=x"], "no config key logger.save_dir"),
        (["logger=none", "+logger.tags=[a]"], "no config key logger.tags"),
        (["-m", "logger=wandb", "logger.group=a,b"], "logger differs between the jobs"),
        (["+hydra.sweeper.params={seed:1}"], "hydra.sweeper.params has no effect"),
        (["hydra/sweeper=basic"], "hydra/sweeper has no effect"),
        (["hydra.job.chdir=true"], "hydra.job.chdir has no effect"),
        (["hydra/launcher=joblib", "+hydra.launcher.n_job=2"], "n_job"),
        (["trainer.profiler=simple"], "no config key trainer.profiler"),
        (["+trainer.log_every_n_steps=5"], "no config key trainer.log_every_n_steps"),
        (["++trainer.default_root_dir=x"], "no config key trainer.default_root_dir"),
        (["trainer.gradient_clip_algorithm=value"], "needs trainer.gradient_clip_val"),
        (["+epochs=3"], "no config key epochs"),
        (["++protocol.window_s=5"], "no config key protocol.window_s"),
        (["+test_dataset.root=x"], "no config key test_dataset.root"),
        (["+paper.precison=10"], "no config key paper.precison"),
        (["search.space.seed=[1,2]"], "no config key search.space.seed"),
        (["search=cwt", "seed=1", "search.space.seed=[1,2]"], "both set and in search.space"),
        (["data_dir=x"], "data_dir=x has no effect"),
        (["model=ridge", "readout=gap"], "readout=gap has no effect on model=ridge"),
        (["abstain=true"], "abstain=true has no effect on model=cwt_cnn"),
        (["-m", "model=pos_fft,chrom_fft", "loss=l1"], "no effect on model=pos_fft,chrom_fft"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_train_rejects_an_invalid_argument(cli, manifest, arguments, message):
    assert message in cli.run_expecting_error(
        "train", *get_manifest_overrides(manifest), *arguments
    )
    assert not cli.output.exists()


@pytest.mark.parametrize(
    ("command", "overrides"),
    [
        ("evaluate", ["trainer.max_epochs=3"]),
        ("evaluate", ["readout=gap"]),
        ("evaluate", [CHECKPOINT, "trainer.precision=bf16-mixed"]),
        ("explain", [CHECKPOINT, "trainer.devices=2"]),
        ("explain", [CHECKPOINT, "abstain=true"]),
        ("explain", [CHECKPOINT, "methods=[occlusion]", "steps=4"]),
        ("explain", [CHECKPOINT, "common_frames=10"]),
        ("explain", [CHECKPOINT, "masks=directory"]),
        ("prepare", ["seed=3"]),
        ("prepare", ["test_dataset=ubfc"]),
        ("convert", ["optimizer.lr=0.1"]),
        ("predict", ["input=face.mp4", "precision=bf16-mixed"]),
        ("predict", ["input=camera:none", "fps=30"]),
    ],
)
def test_an_override_that_the_command_does_not_read_is_an_error(cli, manifest, command, overrides):
    dataset_overrides = [] if command == "predict" else get_manifest_overrides(manifest)
    message = cli.run_expecting_error(command, *dataset_overrides, *overrides)
    assert f"{overrides[-1]} has no effect" in message
    assert not cli.output.exists()


@pytest.mark.parametrize("override", ["seed=1", "fold=1", "score=val", "optimizer.lr=0.1"])
def test_evaluate_rejects_a_training_key(cli, override):
    message = cli.run_expecting_error("evaluate", override)
    assert f"{override.partition('=')[0]} only applies to training" in message


def test_hydra_keys_in_a_config_file_are_an_error(cli, tmp_path):
    (directory := tmp_path / "conf" / "experiment").mkdir(parents=True)
    (directory / "grid.yaml").write_text("# @package _global_\nhydra: {sweeper: {params: {}}}")
    message = cli.run_expecting_error("train", "--config-dir=conf", "experiment=grid")
    assert "configures Hydra" in message


@pytest.mark.parametrize(
    ("dataset", "state", "command"),
    [
        # Each reader meets each state, and each command meets each reader and each state.
        (dataset, state, ("train", "evaluate", "prepare")[(dataset_index + state_index) % 3])
        for dataset_index, dataset in enumerate(["pure", "ubfc", "bh", "manifest"])
        for state_index, state in enumerate(["missing", "empty", "binary"])
    ],
)
def test_an_invalid_dataset_root_is_named_in_one_line(cli, tmp_path, dataset, state, command):
    root = tmp_path / "data"
    if state == "empty":
        root.mkdir()
    elif state == "binary":
        root.write_bytes(bytes(range(256)))
    message = cli.run_expecting_error(command, f"dataset={dataset}", f"dataset.root={root}")
    assert str(root) in message
    assert message.count("\n") == 1
