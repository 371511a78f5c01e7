"""Paths and subject names with special characters pass through every command."""

import csv
import json
import shutil

import pytest

from tests.support.commands import FAST_TRAINING_OVERRIDES, CommandRunner, get_manifest_overrides
from tests.support.traces import write_trace_dataset

DIRECTORY_NAME = "成大 (1),a=b [x] ${y} o'k"
RATES_BPM_BY_SUBJECT = {"=1+1": 60, "<script>" + "x" * 200: 80, "@SUM(A1)": 100}
LAUNCHER_OVERRIDES = ["logger=wandb", "hydra/launcher=submitit_local"]

# The long subject name leaves no space for the axes of a figure.
pytestmark = pytest.mark.filterwarnings("ignore:constrained_layout")


def write_dataset(directory):
    """Write traces whose subject, condition and file all have the subject's name."""
    manifest = write_trace_dataset(directory, RATES_BPM_BY_SUBJECT)
    for row, name in zip(manifest.read_text().splitlines()[1:], RATES_BPM_BY_SUBJECT, strict=True):
        shutil.move(directory / row.rpartition(",")[2], directory / f"{name}.npz")
    rows = [f"{name},{name},{name}.npz" for name in RATES_BPM_BY_SUBJECT]
    manifest.write_text("\n".join(["subject,condition,traces", *rows]))
    return manifest


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """A directory in the working directory, with a subdirectory for the output of each command."""
    root = tmp_path_factory.mktemp("working") / DIRECTORY_NAME
    dataset = get_manifest_overrides(write_dataset(root / "data"))
    scoring = [*dataset, "protocol.margin_s=0"]
    cli = CommandRunner(root / "cache", root / "train")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.chdir(root.parent)
        sweep = cli.run("train", "-m", *scoring, *FAST_TRAINING_OVERRIDES, *LAUNCHER_OVERRIDES)
        checkpoint = shutil.copy(sweep.jobs[0].directory / "model.ckpt", root / "epoch=3.ckpt")
        for command, *overrides in [
            ("prepare", *scoring),
            ("evaluate", *scoring),
            ("explain", f"checkpoint={checkpoint}", *dataset, "steps=2", "chance=false"),
            ("predict", f"checkpoint={checkpoint}", f"input={root / 'data'}"),
            ("report", f"runs={root}"),
            ("export", f"checkpoint={checkpoint}"),
        ]:
            cli.run(command, *overrides, output=root / command)
    return root


def list_outputs(root, pattern):
    paths = [
        path
        for path in root.rglob(pattern)
        if {"data", "wandb"}.isdisjoint(path.relative_to(root).parts)
    ]
    assert paths
    return paths


@pytest.mark.parametrize(
    "command", ["train", "prepare", "evaluate", "explain", "predict", "report", "export"]
)
def test_the_command_writes_to_its_output_directory(root, command):
    assert any((root / command).iterdir())


def test_nothing_else_is_created_in_the_working_directory(root):
    assert list(root.parent.iterdir()) == [root]


def test_output_paths_are_short(root):
    lengths = [len(str(path.relative_to(root))) for path in list_outputs(root, "*")]
    assert max(lengths) < 160  # Windows allows 260 characters


def test_no_csv_cell_is_a_spreadsheet_formula(root):
    for path in list_outputs(root, "*.csv"):
        cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
        assert not [cell for cell in cells if cell.startswith(("=", "@"))], path


def test_html_escapes_subject_names(root):
    for path in list_outputs(root, "*.html"):
        assert "<script" not in path.read_text(), path


def test_json_files_are_valid(root):
    for path in list_outputs(root, "*.json"):
        json.loads(path.read_text(), parse_constant=pytest.fail)


@pytest.mark.parametrize("command", ["evaluate", "explain", "report"])
def test_the_report_has_figures(root, command):
    assert "<img" in (root / command / "report.html").read_text()


def test_submitit_rejects_a_percent_sign_in_the_output_path(cli, manifest, tmp_path):
    overrides = [*get_manifest_overrides(manifest), *LAUNCHER_OVERRIDES]
    assert "file name pattern" in cli.run_expecting_error(
        "train", *overrides, output=tmp_path / "%j"
    )
