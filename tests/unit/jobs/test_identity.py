"""A job's ids depend on the config, code and data that can change its result, and nothing else."""

import importlib
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from rppg import source_graph
from rppg.commands.composition import compose_job_config
from rppg.commands.evaluation_config import compose_evaluation_config
from rppg.commands.overrides import parse_overrides
from rppg.config.plugins import register_plugins
from rppg.config.schema import SubjectSplit
from rppg.datasets.io.traces import TRACE_KEYS
from rppg.jobs.identity import compute_code_digest, compute_job_identity
from rppg.jobs.planning import plan_evaluation
from rppg.paths import PACKAGE_DIR
from rppg.preprocessing.cache import Cache
from tests.support.commands import get_manifest_overrides
from tests.support.traces import make_traces, write_trace_dataset

MODEL_SOURCE = '''"""A model."""
import installed_library
import lab_helpers
from lab import scale
from lab_sibling.filters import WIDTH
from rppg.models.layers.blocks import *

from . import relative
from .namespace import inner


class Model:
    """Its docstring."""

    def load(self):
        return open(__file__.replace("models.py", "") + "tables/gain.npy")  # a comment
'''
DEPENDENCIES = {
    "lab/__init__.py": "from lab.helpers import scale",
    "lab/helpers.py": "scale = 1",
    "lab/models.py": MODEL_SOURCE,
    "lab/relative.py": "value = 1",
    "lab/namespace/inner.py": "from ..deep import value",
    "lab/deep.py": "value = 1",
    "lab/activations.py": "value = 1",
    "lab/tables/gain.npy": "1",
    "lab_helpers.py": "value = 1",
    "lab_sibling/__init__.py": "",
    "lab_sibling/filters.py": "WIDTH = 1",
    "site-packages/installed_library/__init__.py": "",
    "site-packages/installed_library/core.py": "value = 1",
    "lookup.csv": "1",
}
UNRELATED_FILES = {"lab/plots.py": "value = 1", "lab/tables/unused.npy": "1"}
USER_FILES = (
    DEPENDENCIES
    | UNRELATED_FILES
    | {"lab/conf/model/lab_model.yaml": "name: lab_model\n_target_: lab.models.Model"}
)
CODE_EDIT = "\nEDITED = 1\n"
parse_module = source_graph._parse_module


@pytest.fixture
def reload_sources(monkeypatch):
    """Return a function after which every file is read again, as in a new command.

    Parsing all of rppg takes a second, so its unedited modules stay in the process's cache.
    """
    read_bytes = Path.read_bytes
    cached_functions = [
        value
        for value in vars(source_graph).values()
        if hasattr(value, "cache_clear") and value is not parse_module
    ]

    def clear_caches():
        importlib.invalidate_caches()
        for function in cached_functions:
            function.cache_clear()

    def reload(rppg_pattern=None, appended_text=CODE_EDIT):
        edited_paths = set(PACKAGE_DIR.glob(rppg_pattern)) if rppg_pattern else set()
        assert edited_paths or not rppg_pattern

        def read_edited(path):
            return read_bytes(path) + appended_text.encode() * (path in edited_paths)

        def parse_edited(path, package):
            is_unedited = path.is_relative_to(PACKAGE_DIR) and path not in edited_paths
            return (parse_module if is_unedited else parse_module.__wrapped__)(path, package)

        clear_caches()
        monkeypatch.setattr(source_graph, "_parse_module", parse_edited)
        monkeypatch.setattr(Path, "read_bytes", read_edited)

    yield reload
    clear_caches()


@pytest.fixture
def digest_user_model(tmp_path, monkeypatch, reload_sources):
    """Return a function that writes USER_FILES with changes, and returns the job's code digest."""
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    arguments = {"activation": "lab.activations.Swish", "table": str(tmp_path / "lookup.csv")}
    config = compose_evaluation_config("evaluate", []).replace(
        model={"name": "lab_model", **arguments}, readout=None
    )

    def compute_user_digest(changes, rppg_pattern=None):
        for name, text in (USER_FILES | changes).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        reload_sources(rppg_pattern)
        with register_plugins([str(tmp_path / "lab")], []):
            return compute_code_digest(config)

    return compute_user_digest


@pytest.mark.parametrize("name", DEPENDENCIES)
def test_editing_a_dependency_of_a_user_model_changes_the_digest(digest_user_model, name):
    assert digest_user_model({}) != digest_user_model({name: USER_FILES[name] + CODE_EDIT})


@pytest.mark.parametrize("name", UNRELATED_FILES)
def test_editing_an_unrelated_user_file_keeps_the_digest(digest_user_model, name):
    assert digest_user_model({}) == digest_user_model({name: USER_FILES[name] + CODE_EDIT})


def test_computing_the_digest_imports_no_user_code(digest_user_model):
    digest_user_model({})
    assert "lab" not in sys.modules


def test_reformatting_a_user_model_keeps_the_digest(digest_user_model):
    source = MODEL_SOURCE.replace('"""A model."""', "# Another header\n\n")
    source = source.replace("Its docstring.", "Another.").replace("  # a comment", "")
    source = source.replace('"")', "\n            '',\n        )").replace("    ", "\t")
    assert digest_user_model({"lab/models.py": source}) == digest_user_model({})


def test_a_dynamic_import_makes_the_whole_package_a_dependency(digest_user_model):
    changes = {"lab/helpers.py": "import importlib\nscale = importlib.import_module(f'lab.{1}')"}
    assert digest_user_model(changes) != digest_user_model(changes | {"lab/plots.py": "value = 2"})


@pytest.mark.parametrize("imported_layer", ["resnet", "blocks"])
def test_an_rppg_layer_enters_the_digest_only_if_imported(digest_user_model, imported_layer):
    changes = {"lab/models.py": MODEL_SOURCE.replace("blocks", imported_layer)}
    has_changed = digest_user_model(changes) != digest_user_model(
        changes, "models/layers/resnet.py"
    )
    assert has_changed == (imported_layer == "resnet")


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ("**/*.py", '\n# A comment.\n"""A string."""\n'),
        ("*.py", CODE_EDIT),
        ("config/*.py", CODE_EDIT),
        ("report/**/*.py", CODE_EDIT),
        ("loggers/*.py", CODE_EDIT),
        ("commands/*.py", CODE_EDIT),
        ("models/physnet.py", CODE_EDIT),
    ],
)
def test_an_rppg_edit_that_cannot_affect_the_result_keeps_the_digest(reload_sources, pattern, text):
    config = compose_job_config()
    expected = compute_code_digest(config)
    reload_sources(pattern, text)
    assert compute_code_digest(config) == expected


@pytest.mark.parametrize(
    "pattern",
    [
        "models/cwt_cnn.py",
        "modules/rate.py",
        "inference/postprocessing.py",
        "evaluation/metrics.py",
        "jobs/runner.py",
        "dsp/ppg.py",
    ],
)
def test_an_rppg_edit_that_can_affect_the_result_changes_the_digest(reload_sources, pattern):
    config = compose_job_config()
    original = compute_code_digest(config)
    reload_sources(pattern)
    assert compute_code_digest(config) != original


def test_the_cache_key_depends_on_the_face_tracker_weights(reload_sources, monkeypatch):
    modules = ["rppg.preprocessing.extractors.traces"]
    original = source_graph.compute_source_digest(modules)
    reload_sources()
    compute_file_digest = source_graph.compute_file_digest
    monkeypatch.setattr(
        source_graph,
        "compute_file_digest",
        lambda path: "edited" if path.suffix == ".tflite" else compute_file_digest(path),
    )
    assert source_graph.compute_source_digest(modules) != original


@pytest.mark.parametrize(
    ("argument", "expected_ids"),
    [
        ("optimizer.lr=0.1", {"id", "variant", "training"}),
        ("protocol.margin_s=0", {"id", "variant", "training"}),
        ("trainer.max_epochs=3", {"id", "variant", "training"}),
        ("seed=1", {"id", "training"}),
        ("fold=1", {"id", "training"}),
        ("track=causal", {"id", "variant"}),
        ("diagnostics=false", {"id", "variant"}),
        ("dataset.root=elsewhere", set()),
        ("trainer.enable_progress_bar=true", set()),
        ("logger.group=other", set()),
        ("report=false", set()),
        ("num_workers=2", set()),
    ],
)
def test_the_role_of_a_key_decides_which_ids_it_enters(argument, expected_ids):
    cohort = SimpleNamespace(digest="data", labels_digest="labels", is_simulated=False)
    subjects = SubjectSplit(train=["a"], val=["b"], test=["c"])
    original, changed = (
        compute_job_identity(config, subjects, cohort, None).to_mapping()
        for config in (compose_job_config(), compose_job_config(argument))
    )
    assert {name for name in original if original[name] != changed[name]} == expected_ids


@pytest.fixture(scope="module")
def traces():
    arrays = make_traces(70, duration_s=12)
    frame_count, rng = len(arrays["time_s"]), np.random.default_rng(0)
    return arrays | {
        "cells": 100 + rng.random((frame_count, 64, 3)),
        "motion": rng.random((frame_count, 4)),
        "background": 100 + rng.random((frame_count, 4, 3)),
        "change": rng.random(frame_count),
        "centre_px": rng.random((frame_count, 3, 2)),
    }


def plan_job_id(directory, arrays):
    manifest = write_trace_dataset(directory / "data", {"a": arrays})
    overrides = parse_overrides(get_manifest_overrides(manifest))
    config = compose_evaluation_config("evaluate", overrides)
    return plan_evaluation(config, Cache(directory / "cache")).job.id


@pytest.fixture(scope="module")
def original_job_id(tmp_path_factory, traces):
    return plan_job_id(tmp_path_factory.mktemp("original"), traces)


def test_moving_a_dataset_keeps_the_job_id(tmp_path, traces, original_job_id):
    assert plan_job_id(tmp_path, traces) == original_job_id


@pytest.mark.parametrize("key", [key for key in TRACE_KEYS if key != "elapsed_s"])
def test_every_array_of_a_traces_file_enters_the_job_id(tmp_path, traces, original_job_id, key):
    edited = traces[key].copy()
    edited[100] += 1e-3
    assert plan_job_id(tmp_path, traces | {key: edited}) != original_job_id
