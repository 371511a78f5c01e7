"""Every sweep in conf/sweep, with small models, on simulated copies of its datasets."""

import numpy as np
import pytest
import yaml

from rppg.commands import train
from rppg.commands.composition import compose_config, list_group_options
from rppg.commands.overrides import expand_sweep, parse_overrides, read_sweep_file
from rppg.report.builder import build_report
from rppg.report.rendering import render_report
from rppg.results.job import find_job_results
from rppg.simulate.dataset import Simulation
from tests.support.manual import create_plugin_package
from tests.support.networks import get_small_model_overrides

# The name and the row count of a table in each sweep's report.
EXPECTED_TABLES = {
    "methods": ("overall", 6),
    "untrained": ("overall", 8),
    "readouts": ("overall", 6),
    "bounded_output": ("overall", 5),
    "without_conv1d": ("overall", 8),
    "projections": ("overall", 4),
    "resolution": ("overall", 5),
    "fusion": ("attention", 1),
    "augmentation": ("seeds", 12),
    "seeds": ("paired_by_seed", 3),
    "ubfc_cohort": ("2-overall", 4),
    "pure_motion": ("conditions", 8),
    "bh_illumination": ("illumination", 3),
    "transfer": ("2-overall", 3),
    "wsfg_branches": ("protocol", 6),
    "wsfg_transform": ("protocol", 2),
    "wsfg_seeds": ("learned", 4),
    "ncku_scenarios": ("clips", 8),
    "wsfg_comparison": ("protocol", 10),
    "networks": ("overall", 17),
    "ridge_parts": ("overall", 10),
    "cross_dataset": ("matrix", 18),
}
ONE_FOLD_OVERRIDES = ["split=kfold", "split.n_folds=2", "fold=0"]
SMALL_WSFG_OVERRIDES = ["model.size_px=[16,16]", "model.width=4", "fold=0"]
OVERRIDES_BY_SWEEP = {
    "transfer": ["fold=0"],
    "cross_dataset": [],
    "wsfg_comparison": ["fold=0"],
    "wsfg_branches": SMALL_WSFG_OVERRIDES,
    "wsfg_transform": SMALL_WSFG_OVERRIDES,
    "wsfg_seeds": SMALL_WSFG_OVERRIDES,
    "ncku_scenarios": ["model.size_px=[16,16]", "model.width=4", "model.top_k=4"],
    "fusion": [*ONE_FOLD_OVERRIDES, "dataset=ubfc", "diagnostics=true"],
    "ubfc_cohort": ONE_FOLD_OVERRIDES,
    "pure_motion": ONE_FOLD_OVERRIDES,
    "bh_illumination": ONE_FOLD_OVERRIDES,
}
FAST_OVERRIDES = [
    "trainer.max_epochs=1",
    "trainer.limit_train_batches=1",
    "trainer.limit_val_batches=1",
    "protocol.margin_s=0",
    "tracking.every_frames=10",
    "diagnostics=false",
    "workers=1",
    "report=false",
]
# Saving figures is slow. Together, these sweeps contain every kind of figure that any sweep has.
RENDERED_SWEEPS = ("fusion", "ncku_scenarios", "networks", "wsfg_branches")


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    """The recordings are just long enough for a few windows of their protocol."""
    root = tmp_path_factory.mktemp("datasets")
    for simulation in [
        Simulation("pure", 4, 2, 11, 15, 96, seed=0),
        Simulation("bh", 4, 3, 11, 15, 96, seed=1),
        Simulation("ubfc", 5, 1, 15, 30, 96, seed=1),
        Simulation("ubfc_phys", 3, 1, 11, size_px=96, seed=2),
        Simulation("mmpd", 3, 1, 11, size_px=96, seed=3),
        Simulation("scamps", 3, 1, 4, size_px=96, seed=4),
        Simulation("egoppg", 5, 2, 35, size_px=64),
        Simulation("ncku", 2, 8, 12, size_px=128),
    ]:
        simulation.write(root / simulation.layout, 1)
    # One oximeter wraps at 128 bpm, so that the CWT paper's rule excludes the subject.
    labels = np.loadtxt(label_path := root / "ubfc" / "subject5" / "ground_truth.txt")
    labels[1] = np.where(labels[2] < 7.5, 127, 1)
    np.savetxt(label_path, labels)
    return root


@pytest.fixture(autouse=True)
def single_latency_measurement(monkeypatch):
    monkeypatch.setattr("rppg.inference.latency.MAX_REPEAT_COUNT", 1)


def expand_with_small_models(arguments):
    """Add each variant's own overrides, because no single override applies to all models."""
    for overrides in expand_sweep(arguments):
        values = {override.key: override.value for override in overrides}
        model = values.get("model", None if "experiment" in values else "cwt_cnn")
        small_model = get_small_model_overrides(model)[1:] if model else []
        yield [*parse_overrides([*small_model, "batch_size=2"]), *overrides]


@pytest.mark.parametrize("name", list_group_options("sweep"))
def test_a_sweep_reports_every_variant(cli, data_directory, name, monkeypatch):
    monkeypatch.setattr(train, "expand_sweep", expand_with_small_models)
    overrides = OVERRIDES_BY_SWEEP.get(name, [*ONE_FOLD_OVERRIDES, "dataset=ubfc"])
    output = cli.run(
        "train", f"sweep={name}", f"data_dir={data_directory}", *FAST_OVERRIDES, *overrides
    )
    variant_count = sum(len(expand_sweep(arguments)) for arguments in read_sweep_file(name))
    assert len(output.jobs) == variant_count > 1  # equal variants would share one job
    assert all(job.metrics["windows"]["used"] > 0 for job in output.jobs)

    table_name, row_count = EXPECTED_TABLES[name]
    report = build_report(find_job_results(output.directory))
    assert len(report.items[table_name].table) == row_count
    if name in RENDERED_SWEEPS:
        render_report(report, output.directory / "report", name)


def test_one_sweep_ranks_a_plugin_model_with_all_built_in_models(cli, tmp_path):
    model_names = list_group_options("model")
    runs = [" ".join(get_small_model_overrides(name)) for name in model_names] + ["model=skin_net"]
    dataset = ["dataset.n_subjects=3", "dataset.duration_s=11", "dataset.size_px=96"]
    with create_plugin_package(tmp_path) as package:
        (package / "conf" / "sweep" / "all.yaml").write_text(yaml.safe_dump({"runs": runs}))
        overrides = ["sweep=all", "fold=0", "batch_size=2", *dataset, *FAST_OVERRIDES]
        output = cli.run("train", f"package={package}", *overrides)
    overall = build_report(find_job_results(output.directory)).items["overall"].table
    reported_names = sorted(variant.split()[0] for variant in overall.variant)
    assert reported_names == sorted([*model_names, "skin_net", "constant"])
    assert (overall.answered == 1).all()


@pytest.mark.parametrize("name", list_group_options("sweep"))
def test_an_unmodified_sweep_composes_to_distinct_configs(name):
    configs = [
        yaml.dump(compose_config("train", overrides))
        for arguments in read_sweep_file(name)
        for overrides in expand_sweep(arguments)
    ]
    assert len(set(configs)) == len(configs) > 1
