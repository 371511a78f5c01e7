"""Rejecting overrides that a command or its models would accept and then ignore."""

from collections.abc import Callable, Collection, Iterable, Sequence

from rppg.commands.overrides import Override
from rppg.config.commands import CompositionVariables
from rppg.config.mapping import is_key_under
from rppg.config.schema import JobConfig
from rppg.errors import UserError

# A command that ignores one of these keys already behaves as if it had one of the listed values, so
# an override with such a value is accepted.
NEUTRAL_VALUES: dict[str, tuple[object, ...]] = {
    "track": (False,),
    "abstain": (False,),
    "diagnostics": (False,),
    "show_faces": (False,),
    "report": (False,),
    "num_workers": (0,),
    "precision": ("auto", "32-true"),
    "trainer.precision": ("auto", "32-true"),
    "trainer.accelerator": ("auto", "cpu"),
    "trainer.devices": (1,),
}
# Accepted even for a model that is not trained: zero training steps are within every limit, and the
# result is the same for every seed.
ALWAYS_ACCEPTED_KEYS = (
    "seed", "trainer.max_epochs", "trainer.max_steps", "trainer.max_time",
    "trainer.limit_train_batches", "trainer.limit_val_batches",
)  # fmt: skip
# Every command accepts `output` and `cache`. The other keys only supply values to other keys.
COMMON_KEYS = ("output", "cache", "experiment", *CompositionVariables.model_fields)
INFERENCE_TRAINER_KEYS = ("accelerator", "precision")


def check_command_keys(overrides: Iterable[Override], keys: Collection[str], command: str) -> None:
    """Raise for an override outside `keys`, which are dotted keys or whole groups."""
    for override in overrides:
        if not (is_key_under(override.key, [*keys, *COMMON_KEYS]) or _is_neutral(override)):
            raise UserError(f"{override} has no effect on {command}. Omit it.")


def check_overrides_apply(
    overrides: Sequence[Override],
    configs: Sequence[JobConfig],
    find_unused_keys: Callable[[JobConfig], Collection[str]],
) -> None:
    """Raise for an override whose key `find_unused_keys` returns for every one of `configs`."""
    check_data_dir_applies(overrides, configs)
    unused_overrides = [
        override
        for override in overrides
        if not (_is_neutral(override) or override.key in ALWAYS_ACCEPTED_KEYS)
    ]
    for config in configs:
        unused_keys = find_unused_keys(config)
        unused_overrides = [
            override
            for override in unused_overrides
            if is_key_under(override.key.removeprefix("search.space."), unused_keys)
        ]
        if not unused_overrides:
            return
    model_names = ",".join(dict.fromkeys(config.model.name for config in configs))
    raise UserError(
        f"{unused_overrides[0]} has no effect on model={model_names}. "
        "Omit it, or choose another model."
    )


def find_unused_training_keys(config: JobConfig) -> set[str]:
    """Return the keys of train.py that the model of `config` does not read."""
    from rppg.jobs.planning import find_unused_keys
    from rppg.models.factory import inspect_model

    unused_keys, model_info = find_unused_keys(config), inspect_model(config.model)
    if not model_info.parameter_count:
        unused_keys.add("recipe")
    if not model_info.model_class.outputs_waveform:
        unused_keys.add("show_faces")
    return unused_keys


def find_unused_scoring_keys(config: JobConfig) -> set[str]:
    """Return the keys of evaluation, attribution and prediction that the model does not read."""
    unused_keys = find_unused_training_keys(config)
    # Only a rate model ignores `show_faces`. It runs in float32, and reads no pixels.
    if "show_faces" in unused_keys:
        unused_keys |= {"precision", "trainer.precision", "masks", "parser"}
    return unused_keys


def check_scoring_overrides(overrides: Sequence[Override], configs: Sequence[JobConfig]) -> None:
    """Check the overrides of evaluate.py or explain.py, which use one device and do not train."""
    check_command_keys(
        [override for override in overrides if override.key.startswith("trainer.")],
        [f"trainer.{key}" for key in INFERENCE_TRAINER_KEYS],
        "a command that does not train",
    )
    check_overrides_apply(overrides, configs, find_unused_scoring_keys)


def check_attribution_overrides(overrides: Sequence[Override], methods: Collection[str]) -> None:
    """Raise for an override of explain.py that none of the attribution `methods` reads."""
    from rppg.explain.methods import METHODS_BY_KEY

    for override in overrides:
        if set(METHODS_BY_KEY.get(override.key, methods)).isdisjoint(methods):
            check_command_keys([override], [], f"methods=[{','.join(methods)}]")


def check_data_dir_applies(overrides: Sequence[Override], configs: Sequence[JobConfig]) -> None:
    """Raise if `data_dir` is overridden and no dataset of `configs` takes its root from it."""
    values = {override.key: override.value for override in overrides}
    if not values.get("data_dir"):
        return
    for config in configs:
        for key, dataset in zip(("dataset", "test_dataset"), config.datasets, strict=False):
            if dataset.root and f"{key}.root" not in values:
                return
    raise UserError(
        f"data_dir={values['data_dir']} has no effect, because each dataset is simulated or has "
        "its own dataset.root. Omit it, or choose dataset=NAME."
    )


def _is_neutral(override: Override) -> bool:
    return override.value is None or override.value in NEUTRAL_VALUES.get(override.key, ())
