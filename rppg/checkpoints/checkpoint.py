"""model.ckpt: a model's weights, its config, and the subjects that it was trained on."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NotRequired, TypedDict

from pydantic import BaseModel, ConfigDict, model_validator
from torch import Tensor

from rppg.checkpoints.local_paths import remove_local_paths, restore_local_paths
from rppg.checkpoints.serialisation import load_state_dict_strict, load_torch_file, save_torch_file
from rppg.config.mapping import ConfigMapping
from rppg.config.schema import JobSpec
from rppg.errors import UserError
from rppg.models.factory import Model, build_model
from rppg.paths import PACKAGE_DIR
from rppg.preprocessing.cohort import Cohort
from rppg.preprocessing.fingerprints import Fingerprint, find_matches
from rppg.preprocessing.subjects import compute_subject_namespace, select_same_subjects
from rppg.results.directory import OutputDirectory

FORMAT = 1
BUNDLED_CHECKPOINT_PATH = PACKAGE_DIR / "weights" / "ridge.ckpt"


class SubjectGroup(TypedDict):
    """The subjects of one dataset that a model was trained or validated on. Saved in model.ckpt.

    Attributes:
        source: the subject namespace of the dataset.
        unlabelled_source: the same namespace, computed without `dataset.people`.
        subjects: the subject names.
        all_but: replaces `subjects`; the group is every subject of the dataset except these.
    """

    source: str
    unlabelled_source: NotRequired[str]
    subjects: NotRequired[list[str]]
    all_but: NotRequired[list[str]]


class _StoredCheckpoint(BaseModel):
    """The keys and types of the file. `Checkpoint.save` shows the attribute for each key."""

    model_config = ConfigDict(strict=True, extra="forbid", arbitrary_types_allowed=True)

    settings: ConfigMapping
    state_dict: dict[str, Tensor]
    source: str
    seen: list[str]
    rates_bpm: list[float]
    earlier: list[SubjectGroup] = []

    @model_validator(mode="after")
    def check_values(self) -> _StoredCheckpoint:
        if len(self.rates_bpm) not in (0, 3):
            raise ValueError("rates_bpm must have 0 or 3 values.")
        if not all("subjects" in group or "all_but" in group for group in self.earlier):
            raise ValueError("Each entry of earlier must have subjects or all_but.")
        return self


@dataclass(frozen=True)
class Checkpoint:
    """The content of a model.ckpt: tensors and plain values, so it loads with `weights_only=True`.

    Attributes:
        config: the job's config.yaml, which names components and holds no import path. The file
            holds no local path either: `load` restores those from the config.yaml beside it.
        subject_namespace: the namespace of the train and validation subjects in `config`.
        fingerprints: the serialised fingerprints of all train and validation recordings, including
            those of ancestors.
        training_rates_bpm: the minimum, median and maximum reference heart rate of the training
            samples. Empty if unknown.
        ancestor_subjects: the training subjects of every `init_from` ancestor, or of the external
            training of converted weights.
    """

    config: ConfigMapping
    state_dict: dict[str, Tensor]
    subject_namespace: str
    fingerprints: list[str]
    training_rates_bpm: list[float]
    ancestor_subjects: list[SubjectGroup] = field(default_factory=list)

    @cached_property
    def spec(self) -> JobSpec:
        """The typed form of `config`."""
        return JobSpec.from_mapping(self.config)

    @property
    def training_subjects(self) -> list[SubjectGroup]:
        """The train and validation subjects of this job and of its ancestors, by dataset."""
        unlabelled_namespaces = {
            compute_subject_namespace(dataset): compute_subject_namespace(
                dataset.replace(people=None)
            )
            for dataset in self.spec.datasets
        }
        subjects = self.spec.subjects
        job_group = SubjectGroup(
            source=self.subject_namespace, subjects=subjects.train + subjects.val
        )
        groups = [group.copy() for group in (*self.ancestor_subjects, job_group)]
        for group in groups:
            namespace = group["source"]
            group.setdefault("unlabelled_source", unlabelled_namespaces.get(namespace, namespace))
        return groups

    def find_training_subjects(
        self, cohort: Cohort, distinct_namespace: str | None = None
    ) -> set[str]:
        """Return the subjects of `cohort` that match a training subject by name or by recording.

        A `people` label only distinguishes the two datasets of one command. A cohort without a
        label is therefore compared with the subjects under every label, except those in
        `distinct_namespace`, the namespace of the command's other dataset.
        """
        try:
            fingerprints = [Fingerprint.from_string(text) for text in self.fingerprints]
        except ValueError as error:
            raise UserError(
                f"The checkpoint's fingerprints (key `seen`) are corrupt: {error}. Copy the file "
                "again."
            ) from error
        matches = find_matches(fingerprints, cohort.fingerprints)
        subjects = {cohort.recordings[index].subject for _, index in matches}
        for group in self.training_subjects:
            is_same_namespace = group["source"] == cohort.subject_namespace or (
                group["unlabelled_source"] == cohort.subject_namespace
                and group["source"] != distinct_namespace
            )
            if not is_same_namespace:
                continue
            if "all_but" in group:
                held_out = select_same_subjects(cohort.subjects, group["all_but"])
                subjects |= set(cohort.subjects) - held_out
            else:
                subjects |= select_same_subjects(cohort.subjects, group["subjects"])
        return subjects

    def build_model(self) -> Model:
        """Return the model with these weights, on the CPU and in evaluation mode."""
        try:
            model = build_model(self.spec.model)
        except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
            raise UserError(
                f"The checkpoint's config does not describe a valid model: {error!r}."
            ) from error
        load_state_dict_strict(model, self.state_dict, "The checkpoint")
        return model.eval()

    def save(self, path: Path) -> None:
        """Write the file atomically, without the local paths in `config`."""
        content = {
            "format": FORMAT,
            "settings": remove_local_paths(self.config),
            "state_dict": self.state_dict,
            "source": self.subject_namespace,
            "seen": self.fingerprints,
            "rates_bpm": self.training_rates_bpm,
            "earlier": self.ancestor_subjects,
        }
        save_torch_file(path, content)

    @classmethod
    def load(cls, path: Path) -> Checkpoint:
        """Read and validate a model.ckpt."""
        content = load_torch_file(path, "a model.ckpt of rppg-lab")
        try:
            if (version := content.pop("format")) > FORMAT:
                raise UserError(
                    f"{path} has format {version}, and this version reads up to {FORMAT}. Upgrade "
                    "rppg-lab to read it."
                )
            stored = _StoredCheckpoint.model_validate(content)
            config_path = OutputDirectory(path.resolve().parent).config_path
            config = restore_local_paths(stored.settings, config_path)
            JobSpec.from_mapping(config)
        except (LookupError, TypeError, ValueError) as error:
            raise UserError(
                f"{path} is not a model.ckpt of rppg-lab. For weights from rPPG-Toolbox, run "
                "rppg-convert first."
            ) from error
        return cls(
            config, stored.state_dict, stored.source, stored.seen, stored.rates_bpm, stored.earlier
        )
