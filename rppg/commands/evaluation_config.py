"""The config of evaluate.py and explain.py, and the values that a checkpoint supplies to it."""

from collections.abc import Sequence
from pathlib import Path

from rppg.commands.applicability import INFERENCE_TRAINER_KEYS
from rppg.commands.composition import compose_config
from rppg.commands.overrides import Override
from rppg.config.base import Role
from rppg.config.commands import SCHEMAS_BY_CONFIG_NAME, CompositionVariables
from rppg.config.mapping import ConfigMapping
from rppg.config.schema import JobConfig
from rppg.datasets.catalogue import get_dataset_traits
from rppg.errors import UserError

# A paper's experiment file also determines how any other dataset is read.
EXPERIMENT_BY_PROTOCOL = {
    "cwt_paper": "cwt_paper",
    "rhythmformer": "rhythmformer_paper",
    "xai": "xai_paper",
}
MODEL_GROUPS = ("model", "readout")


def compose_evaluation_config(config_name: str, overrides: Sequence[Override]) -> JobConfig:
    """Return the config of a command that does not train.

    With `checkpoint`, a key that neither the command line nor its `experiment` sets keeps the value
    that it had in training.
    """
    checkpoint_overrides = [
        override for override in overrides if override.key == "checkpoint" and override.value
    ]
    if checkpoint_overrides:
        checkpoint_path = Path(compose_config(config_name, checkpoint_overrides)["checkpoint"])
        config = _compose_with_checkpoint(config_name, checkpoint_path, overrides)
    else:
        config = compose_config(config_name, overrides)
    schemas = set(SCHEMAS_BY_CONFIG_NAME[config_name]) - {CompositionVariables}
    keys = {key for schema in schemas for key in schema.get_keys()}
    keys -= JobConfig.get_keys(Role.TRAIN_ONLY)
    for override in overrides:
        if override.key.partition(".")[0] not in {*keys, "data_dir", "experiment"}:
            raise UserError(f"{override.key} only applies to training. Omit it.")
    trainer = {key: config["trainer"][key] for key in INFERENCE_TRAINER_KEYS}
    values = {key: value for key, value in config.items() if key in keys}
    return JobConfig.from_mapping(values | {"trainer": trainer})


def _compose_with_checkpoint(
    config_name: str, checkpoint_path: Path, overrides: Sequence[Override]
) -> ConfigMapping:
    from rppg.checkpoints.checkpoint import Checkpoint

    checkpoint = Checkpoint.load(checkpoint_path)
    checkpoint.build_model()  # rejects a damaged checkpoint before any video is decoded
    trained = checkpoint.config
    overridden = {override.key: override.value for override in overrides}
    _check_model_unchanged(trained, overridden)

    trained_datasets = [trained[key] for key in ("test_dataset", "dataset") if trained.get(key)]
    dataset_name = overridden.get("dataset", trained_datasets[0]["name"])
    implied = {"dataset": dataset_name}
    experiment = EXPERIMENT_BY_PROTOCOL.get(trained["protocol"]["name"])
    if experiment and "protocol" not in overridden:
        implied["experiment"] = experiment
    implied_overrides = [Override(key, implied[key]) for key in implied if key not in overridden]
    config = compose_config(config_name, [*implied_overrides, *overrides])

    trained_dataset: ConfigMapping = next(
        (dataset for dataset in trained_datasets if dataset["name"] == dataset_name), {}
    )
    inherited: dict[str, ConfigMapping] = {"dataset": {}}
    has_new_root = bool(overridden.keys() & {"dataset.root", "data_dir"})
    # An untrusted checkpoint must not choose the directory that simulated video is written to.
    if trained_dataset and not (has_new_root or get_dataset_traits(dataset_name).writes_to_root):
        inherited["dataset"]["exclude"] = trained_dataset["exclude"]
        if trained_dataset["root"]:
            inherited["dataset"]["root"] = trained_dataset["root"]
        elif "dataset" not in overridden and config["dataset"]["root"]:
            raise UserError(
                f"{checkpoint_path} does not store dataset.root, and its job's config.yaml is not "
                f"in the same directory. Add dataset={dataset_name} dataset.root=PATH, or another "
                "dataset."
            )
    if "experiment" not in overridden:
        # `people` is not inherited: on other recordings, that namespace would prevent the
        # detection of training subjects.
        inherited["dataset"] |= {
            key: value
            for key, value in trained_dataset.items()
            if key not in ("root", "exclude", "people")
        }
        inherited["tracking"] = trained["tracking"]
        if "protocol" not in overridden and _is_protocol_inherited(trained, dataset_name):
            inherited["protocol"] = trained["protocol"]
    if trained.get("trainer", {}).get("precision") == "32-true":  # available on every machine
        inherited["trainer"] = {"precision": "32-true"}

    for group, values in inherited.items():
        config[group] |= {key: values[key] for key in values if f"{group}.{key}" not in overridden}
    inherited_keys = {*MODEL_GROUPS, *({"track", "abstain"} - overridden.keys())}
    return config | {key: trained[key] for key in inherited_keys & trained.keys()}


def _check_model_unchanged(trained: ConfigMapping, overridden: ConfigMapping) -> None:
    for group in MODEL_GROUPS:
        name = (trained.get(group) or {}).get("name")
        if overridden.get(group, name) != name or any(
            key.startswith(f"{group}.") for key in overridden
        ):
            raise UserError(
                f"The checkpoint fixes its {group} ({name}). Omit the overrides of {group}."
            )


def _is_protocol_inherited(trained: ConfigMapping, dataset_name: str) -> bool:
    """Return False if the training protocol is specific to a dataset other than `dataset_name`."""
    trained_name = trained["dataset"]["name"]
    return (
        trained_name == dataset_name or not get_dataset_traits(trained_name).has_specific_protocol
    )
