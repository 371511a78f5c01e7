"""Creating a checkpoint from weights that were trained elsewhere, for rppg-convert."""

from pathlib import Path

from rppg.checkpoints.checkpoint import Checkpoint, SubjectGroup
from rppg.checkpoints.serialisation import load_torch_file
from rppg.checkpoints.toolbox import load_toolbox_state_dict
from rppg.config.commands import ConvertConfig
from rppg.config.schema import DatasetConfig, JobConfig
from rppg.files import compute_digest
from rppg.jobs.identity import get_provenance
from rppg.jobs.output_validation import (
    DEFAULT_OUTPUT_ROOT,
    list_data_roots,
    validate_output_directories,
)
from rppg.models.factory import build_model
from rppg.preprocessing.subjects import compute_subject_namespace
from rppg.results.directory import FORMAT, SHORT_DIGEST_LENGTH, ConversionDirectory


def convert_weights(
    weights_path: Path,
    config: JobConfig,
    held_out: list[str],
    release_dataset: DatasetConfig | None = None,
) -> Path:
    """Write the checkpoint and return its path.

    Args:
        held_out: the only subjects of the training dataset that the checkpoint may be scored on.
        release_dataset: the training dataset of a recognised release, whose subjects count as
            training subjects in addition to those of `config.data.dataset`.
    """
    model = build_model(config.model)
    load_toolbox_state_dict(model, load_torch_file(weights_path, "a state dict"), str(weights_path))
    mapping = config.to_mapping()
    stored_config = {key: mapping[key] for key in ConvertConfig.STORED_KEYS}
    conversion_id = compute_digest(stored_config, held_out, weights_path.read_bytes())
    stored_config |= get_provenance().replace(weights=weights_path.name).to_mapping() | {
        "subjects": {"train": [], "val": [], "test": held_out},
        "job": {"id": conversion_id, "variant": conversion_id, "test_labels": None},
    }
    default_name = f"{weights_path.stem}-{conversion_id[:SHORT_DIGEST_LENGTH]}"
    directory = ConversionDirectory(config.runtime.output or DEFAULT_OUTPUT_ROOT / default_name)
    validate_output_directories(list_data_roots(config), output=directory.path)

    namespace = compute_subject_namespace(config.data.dataset)
    training_subjects = _describe_training_subjects(namespace, release_dataset, held_out)
    checkpoint = Checkpoint(
        stored_config, dict(model.state_dict()), namespace, [], [], training_subjects
    )
    with directory.reserve(stored_config | {"conversion": {"format": FORMAT, "id": conversion_id}}):
        checkpoint.save(directory.checkpoint_path)
    return directory.checkpoint_path


def _describe_training_subjects(
    namespace: str, release_dataset: DatasetConfig | None, held_out: list[str]
) -> list[SubjectGroup]:
    """Return the value of `Checkpoint.ancestor_subjects`: all subjects except `held_out`."""
    groups = {namespace: SubjectGroup(source=namespace, all_but=held_out)}
    if release_dataset:
        # Keep the release's `people` label in `unlabelled_source`: it identifies a dataset without
        # a reader, whose subjects must not match those of an unrelated manifest.
        namespace = compute_subject_namespace(release_dataset)
        groups[namespace] = SubjectGroup(
            source=namespace, unlabelled_source=namespace, all_but=held_out
        )
    return list(groups.values())
