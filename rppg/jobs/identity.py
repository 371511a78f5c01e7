"""The ids that decide whether one job's result or weights can be reused for another job."""

import platform
import shutil
import subprocess
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rppg import __version__
from rppg.config.base import Role
from rppg.config.registry import get_datamodule_path, get_target_path
from rppg.config.schema import GitState, JobConfig, JobIdentity, Provenance, SubjectSplit
from rppg.evaluation.revisions import REVISION
from rppg.files import compute_digest
from rppg.jobs.cohorts import select_scored_cohort
from rppg.paths import IN_CLONE, PACKAGE_DIR
from rppg.preprocessing.cohort import Cohort
from rppg.results.directory import FORMAT
from rppg.source_graph import compute_file_digest, compute_source_digest, is_dotted_name

# Running a job imports these modules, but they do not affect its result.
INFRASTRUCTURE_MODULES = (
    "rppg.report", "rppg.loggers", "rppg.jobs.identity", "rppg.results.directory",
    "rppg.modules.checkpoint_io", "rppg.checkpoints.local_paths", "rppg.preprocessing.cache",
    "rppg.preprocessing.fingerprints",
)  # fmt: skip
RECORDED_LIBRARIES = ("torch", "pytorch-lightning", "numpy", "scipy", "PyWavelets")


def compute_job_identity(
    config: JobConfig, subjects: SubjectSplit, cohort: Cohort, test_cohort: Cohort | None
) -> JobIdentity:
    """Return the job's ids. The roles in the schema decide which keys enter each id.

    Datasets and weights files enter by content, so moving them changes no id.
    """
    code_digest = compute_code_digest(config)
    mapping = config.to_mapping()
    weights = {
        key: Path(mapping[key]).read_bytes()
        for key in config.get_keys(Role.WEIGHTS)
        if mapping.get(key)
    }
    data_digest = compute_digest(cohort.digest, test_cohort and test_cohort.digest, weights)
    job_values = config.select_values(Role.NO_ID)
    variant_values = config.select_values(Role.NO_ID, Role.REPLICATE)
    training_values = config.select_values(Role.NO_ID, Role.SCORING)
    return JobIdentity(
        format=FORMAT,
        id=compute_digest(job_values, subjects.to_mapping(), code_digest, data_digest),
        variant=compute_digest(variant_values, code_digest, data_digest),
        training=compute_digest(
            training_values, subjects.train, subjects.val, code_digest, cohort.digest, weights
        ),
        source=code_digest,
        data=data_digest,
        test_labels=(test_cohort or cohort).labels_digest,
        simulated=select_scored_cohort(config, cohort, test_cohort).is_simulated,
    )


def compute_code_digest(config: JobConfig) -> str:
    """Return a digest of the job's code, and of the modules and files that its arguments name."""
    mapping = config.to_mapping()
    # A dataset's reader is omitted, because the data enters the ids by content.
    groups = sorted(config.get_component_keys() - {"dataset", "test_dataset"})
    components = {group: mapping[group] for group in groups if mapping.get(group)}
    targets = [get_target_path(group, component["name"]) for group, component in components.items()]
    ignored_modules = list(INFRASTRUCTURE_MODULES)
    if not config.training:
        ignored_modules.append("rppg.jobs.training")
    elif datamodule_path := get_datamodule_path(config.data.dataset.name):
        targets.append(datamodule_path)
    strings = {text for text in _iterate_strings(components) if "." in text}
    modules = ["rppg.jobs.runner", *targets, *filter(is_dotted_name, strings)]
    file_digests = {
        text: compute_file_digest(Path(text).resolve()) for text in strings if Path(text).is_file()
    }
    source_digest = compute_source_digest(modules, ignored_modules)
    return compute_digest(targets, source_digest, file_digests, REVISION)


@cache
def get_provenance() -> Provenance:
    """Return the scoring revision, the library versions and, in a clone, the git state."""
    versions = {"rppg-lab": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in RECORDED_LIBRARIES}
    return Provenance(revision=REVISION, versions=versions, git=_read_git_state())


def _read_git_state() -> GitState:
    if not (IN_CLONE and (PACKAGE_DIR.parent / ".git").exists() and shutil.which("git")):
        return GitState(commit=None, dirty=None)
    commit, changes = _run_git("rev-parse", "--verify", "HEAD"), _run_git("status", "--porcelain")
    return GitState(commit=commit, dirty=bool(changes))


def _run_git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(PACKAGE_DIR), *arguments]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def _iterate_strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _iterate_strings(item)
