"""Ridge treats all heart rates alike, so it generalises beyond its training range."""


def test_rates_far_above_the_training_range_are_estimated(cli, tmp_path):
    dataset = ["dataset.per_person=[0,0,20]", "dataset.n_subjects=40", "dataset.hr_bpm=[50,110]"]
    common = ["report=false", "diagnostics=false"]
    training = ["experiment=ridge_shipped", *dataset, "trainer.max_epochs=2", *common]
    job = cli.run("train", *training, output=tmp_path / "job")
    assert job.metrics["training_range_bpm"][1] < 112

    dataset = ["dataset=synthetic", "dataset.hr_bpm=[130,180]", "dataset.duration_s=22"]
    checkpoint = f"checkpoint={job.directory / 'model.ckpt'}"
    evaluation = cli.run("evaluate", checkpoint, *dataset, "track=false", *common)
    assert evaluation.windows.reference_bpm.min() > 120
    assert evaluation.metrics["mae_bpm"] < 2
