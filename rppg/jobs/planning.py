"""From a JobConfig to one JobSpec per fold. All video is decoded here, before any job starts."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace

from rppg.checkpoints.checkpoint import Checkpoint
from rppg.checkpoints.pretrained import load_pretrained_weights
from rppg.config.registry import instantiate_component
from rppg.config.schema import JobConfig, JobSpec, SubjectSplit, TrainingConfig
from rppg.errors import UserError
from rppg.jobs.cohorts import load_cohorts, select_scored_cohort
from rppg.jobs.identity import compute_job_identity, get_provenance
from rppg.models.factory import build_model, inspect_model, takes_readout
from rppg.preprocessing.cache import Cache
from rppg.preprocessing.cohort import Cohort
from rppg.preprocessing.loading import requires_decoding
from rppg.preprocessing.subjects import compute_subject_namespace

logger = logging.getLogger(__name__)

SUBJECT_NAMESPACE_HINT = (
    "If only the names are equal, add {key}.people=others, or any label that the checkpoint's "
    "training data did not have."
)


def plan_folds(config: JobConfig, cache: Cache) -> list[JobSpec]:
    """Return a job for each fold that `config.data.fold` selects, after checking for leakage."""
    from rppg.datamodules.splits import check_no_leakage

    config = drop_unused_keys(config)
    if config.data.split is None:
        raise UserError("split is not set. Pass split=NAME.")
    initial_checkpoint = _load_initial_checkpoint(config)
    if config.training and _has_uncached_video(config, cache):
        validate_trainable(config)
    cohort, test_cohort = load_cohorts(config, cache)
    scored_cohort = select_scored_cohort(config, cohort, test_cohort)
    pretraining_subjects: set[str] = set()
    if initial_checkpoint:
        pretraining_subjects = initial_checkpoint.find_training_subjects(
            scored_cohort, cohort.subject_namespace
        )
    splits = instantiate_component("split", config.data.split, cohort, test_cohort)

    specs = []
    for fold in _select_folds(config.data.fold, len(splits)):
        subjects = SubjectSplit.from_mapping(
            {name: list(subjects) for name, subjects in asdict(splits[fold]).items()}
        )
        scored_subjects = subjects.test if config.scoring.score == "test" else subjects.val
        if (config.training and not subjects.train) or not scored_subjects:
            raise UserError(
                f"Fold {fold} has too few subjects: {subjects.to_mapping()}. The train, val and "
                "test splits each need their own subjects."
            )
        check_no_leakage(splits[fold], cohort, test_cohort)
        if leaked_subjects := sorted(pretraining_subjects.intersection(scored_subjects)):
            key = "dataset" if scored_cohort is cohort else "test_dataset"
            raise UserError(
                f"Fold {fold} would score {', '.join(leaked_subjects)}, which the init_from "
                f"checkpoint was trained on. {SUBJECT_NAMESPACE_HINT.format(key=key)}"
            )
        specs.append(_create_spec(config.replace(fold=fold), subjects, cohort, test_cohort))
    return specs


def plan_evaluation(config: JobConfig, cache: Cache) -> JobSpec:
    """Return the job that scores a checkpoint, or an untrained model on all subjects."""
    config = drop_unused_keys(config).replace(score="test")
    checkpoint_path = config.model.checkpoint
    if inspect_model(config.model).parameter_count and not checkpoint_path:
        raise UserError(
            f"model={config.model.name} has to be trained. Pass checkpoint=FILE, or an untrained "
            "model such as model=pos_fft."
        )
    cohort, _ = load_cohorts(config, cache)
    if checkpoint_path:
        subjects = select_unseen_subjects(Checkpoint.load(checkpoint_path), cohort)
    else:
        subjects = SubjectSplit(test=list(cohort.subjects))
    return _create_spec(config, subjects, cohort, None)


def select_unseen_subjects(checkpoint: Checkpoint, cohort: Cohort) -> SubjectSplit:
    """Return the checkpoint's test subjects if `cohort` is its test dataset, else all subjects.

    Subjects that the checkpoint was trained or validated on are moved from `test` to `seen`.
    """
    trained = checkpoint.spec
    subjects, distinct_namespace = cohort.subjects, None
    if is_test_dataset := cohort.labels_digest == trained.job.test_labels:
        subjects, test_dataset = trained.subjects.test, trained.datasets[-1]
        # The `people` labels of training describe exactly this dataset, and no other.
        if cohort.subject_namespace == compute_subject_namespace(test_dataset.replace(people=None)):
            cohort = replace(cohort, subject_namespace=compute_subject_namespace(test_dataset))
            distinct_namespace = checkpoint.subject_namespace
    seen = sorted(checkpoint.find_training_subjects(cohort, distinct_namespace) & set(subjects))
    unseen = [subject for subject in subjects if subject not in seen]
    hint = SUBJECT_NAMESPACE_HINT.format(key="dataset")
    if not unseen:
        raise UserError(
            f"The checkpoint was trained on every subject of dataset={cohort.name}. {hint}"
        )
    if seen:
        logger.info(
            "Not scored: %s, which the checkpoint was trained on. %s", ", ".join(seen), hint
        )
    if seen or not is_test_dataset:
        return SubjectSplit(test=unseen, seen=seen)
    return SubjectSplit(test=unseen)


def find_unused_keys(config: JobConfig) -> set[str]:
    """Return the top-level keys that the model of `config` does not read."""
    model_info = inspect_model(config.model)
    keys = set() if takes_readout(config.model.architecture) else {"readout"}
    if not model_info.model_class.outputs_distribution:
        keys |= {"track", "abstain"}
    if not model_info.parameter_count:
        keys |= {*TrainingConfig.model_fields, "trainer", "num_workers"}
    return keys


def drop_unused_keys(config: JobConfig) -> JobConfig:
    """Remove the keys that the model does not read, so that varying them creates no new job."""
    unused_keys = find_unused_keys(config)
    return JobConfig.from_mapping(
        {key: value for key, value in config.to_mapping().items() if key not in unused_keys}
    )


def validate_trainable(config: JobConfig) -> None:
    """Raise if training would fail on `config`.

    This imports Lightning, so call it only if there is video to decode or a job to run.
    """
    if config.training:
        from rppg.jobs.training import validate_training

        validate_training(build_model(config.model), config)


def _load_initial_checkpoint(config: JobConfig) -> Checkpoint | None:
    """Check that `init_from` and `backbone_from` fit the model, and return the former."""
    training = config.training
    if not (training and (training.init_from or training.backbone_from)):
        return None
    return load_pretrained_weights(
        build_model(config.model),
        config.model.architecture,
        training.init_from,
        training.backbone_from,
    )


def _has_uncached_video(config: JobConfig, cache: Cache) -> bool:
    input_spec = inspect_model(config.model).input_spec
    extractor = input_spec.create_extractor(config.data.tracking.every_frames)
    return any(requires_decoding(dataset, extractor, cache) for dataset in config.datasets)


def _select_folds(fold: int | str | None, fold_count: int) -> Sequence[int]:
    if fold == "all":
        return range(fold_count)
    if not (isinstance(fold, int) and fold < fold_count):
        raise UserError(f"fold is {fold!r}; the value must be from 0 to {fold_count - 1}, or all.")
    return [fold]


def _create_spec(
    config: JobConfig, subjects: SubjectSplit, cohort: Cohort, test_cohort: Cohort | None
) -> JobSpec:
    identity = compute_job_identity(config, subjects, cohort, test_cohort)
    return JobSpec.from_mapping(
        config.to_mapping()
        | {"subjects": subjects.to_mapping(), "job": identity.to_mapping()}
        | get_provenance().to_mapping()
    )
