"""The commands of docs/extending.md, run against the built wheel."""

import os
import subprocess
import sys

import pandas as pd
import pytest

from rppg.simulate.dataset import Simulation
from tests.support.commands import ROOT, CommandOutput
from tests.support.manual import COMMANDS, write_package


def install_wheel(directory):
    """Build the wheel, install it without dependencies, and return the installation directory."""
    build_command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", directory]
    subprocess.run(build_command, cwd=ROOT, check=True)
    (wheel_path,), site_directory = directory.glob("*.whl"), directory / "site"
    install_command = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index"]
    subprocess.run([*install_command, "-t", site_directory, wheel_path], check=True)
    return site_directory


@pytest.fixture(scope="module")
def working_directory(tmp_path_factory, cache):
    """The directory in which the manual's commands and rppg-predict have run."""
    site_directory = install_wheel(tmp_path_factory.mktemp("wheel"))
    write_package(directory := tmp_path_factory.mktemp("working"))
    simulation = Simulation(n_subjects=3, duration_s=21, size_px=128, pulse_share=0.02)
    simulation.write(directory / "data", 1)
    environment = os.environ | {"PYTHONPATH": str(site_directory)}

    def run_script(name, *arguments):
        command = [site_directory / "bin" / name, *arguments]
        subprocess.run(command, cwd=directory, env=environment, check=True)

    assert len(COMMANDS) == 4
    for name, *arguments in COMMANDS:
        # A launcher's worker must inherit the package. Only the sweep's report is checked.
        is_sweep = "sweep=mine" in arguments
        extra_override = "hydra/launcher=joblib" if is_sweep else "report=false"
        run_script(name, *arguments, f"cache={cache}", "logger=none", extra_override)
    run_script("rppg-predict", "input=data/s01-c1.mkv", "output=predicted")
    return directory


def test_the_commands_ran_from_the_wheel(working_directory):
    assert CommandOutput(working_directory / "one").config["git"]["commit"] is None


def test_the_wheel_contains_the_bundled_weights(working_directory):
    assert CommandOutput(working_directory / "predicted").windows.hr_bpm.notna().all()


def test_the_example_model_learns(working_directory):
    assert CommandOutput(working_directory / "one").metrics["mae_bpm"] < 2


def test_evaluation_reproduces_the_windows_of_training(working_directory):
    expected = CommandOutput(working_directory / "one").windows
    assert CommandOutput(working_directory / "again").windows.equals(expected)


def test_the_example_model_gets_attribution_scores(working_directory):
    assert pd.read_csv(working_directory / "explained" / "scores.csv").saco.notna().sum() == 2


def test_the_example_sweep_reports_each_variant(working_directory):
    (table_path,) = working_directory.glob("sweep/reports/*/tables/overall.csv")
    expected = {"skin_net cosine", "skin_net negative_pearson", "cwt_cnn centroid", "pos_fft"}
    assert expected < set(pd.read_csv(table_path).variant)
