"""Convert a state dict of rPPG-Toolbox, or of a network's original code, into a checkpoint.

examples:
  rppg-convert weights=PURE_FactorizePhys_FSAM_Res.pth
  rppg-convert weights=FILE model=physnet dataset=pure 'held_out=[09,10]' output=DIR
  rppg-convert weights=FILE model=deepphys 'model.size_px=[96,96]' dataset=manifest

A file that rPPG-Toolbox or RhythmFormer released is recognised by its hash, and gets the config
that it was trained with. Any other file needs model and dataset, and the assumed config is printed.

dataset names the training dataset; its files are not needed. The checkpoint is never scored on that
dataset's subjects, except those in held_out. It is written to DIR/model.ckpt, and works with
evaluate.py, explain.py and init_from. The file is read without executing any code in it.
"""

import logging
from collections.abc import Sequence

from rppg.checkpoints.releases import Release, find_release
from rppg.commands.applicability import check_command_keys
from rppg.commands.composition import compose_config, print_config_and_exit
from rppg.commands.main import CommandLine, run_command
from rppg.commands.overrides import Override, parse_overrides
from rppg.config.commands import ConvertConfig
from rppg.config.mapping import ConfigMapping, flatten_config
from rppg.config.schema import ComponentConfig, JobConfig
from rppg.datasets.catalogue import get_dataset_traits
from rppg.errors import UserError

logger = logging.getLogger(__name__)

# With another value for one of these, released weights would load but give wrong results.
FIXED_KEYS = ("model.name", "model.normalisation", "model.predicts_steps", "dataset.name")


def main(argv: Sequence[str] | None = None) -> None:
    run_command(run_conversion, __doc__, argv)


def run_conversion(command_line: CommandLine) -> None:
    overrides = parse_overrides(command_line.arguments)
    overridden_keys = {override.key for override in overrides}
    weights_overrides = [override for override in overrides if override.key == "weights"]
    weights_path = ConvertConfig.from_mapping(compose_config("convert", weights_overrides)).weights
    release = find_release(weights_path) if weights_path else None
    if release:
        release_mapping = compose_config("convert", parse_overrides(release.overrides))
        _check_release_compatible(release, release_mapping, overrides)
        mapping = compose_config("convert", _merge_release_overrides(release, overrides))
        release_dataset = JobConfig.from_mapping(release_mapping).data.dataset
    else:
        mapping, release_dataset = compose_config("convert", overrides), None
    keys = ("weights", "held_out", *ConvertConfig.STORED_KEYS)
    check_command_keys(overrides, keys, "rppg-convert")
    if command_line.prints_config:
        print_config_and_exit([mapping])
    if not weights_path or not (release or {"model", "dataset"} <= overridden_keys):
        raise UserError(
            "Pass weights=FILE. Unless rPPG-Toolbox or RhythmFormer released the file, also pass "
            "its model=NAME and the dataset=NAME that it was trained on."
        )

    from rppg.jobs.conversion import convert_weights

    config, held_out = JobConfig.from_mapping(mapping), ConvertConfig.from_mapping(mapping).held_out
    checkpoint_path = convert_weights(weights_path, config, held_out, release_dataset)
    logger.info("%s", _describe_assumptions(config.model.architecture, release, overridden_keys))
    logger.info("Checkpoint: %s", checkpoint_path)


def _check_release_compatible(
    release: Release, release_mapping: ConfigMapping, overrides: Sequence[Override]
) -> None:
    """Raise for an override of one of FIXED_KEYS that contradicts the release's training config."""
    expected = flatten_config(release_mapping)
    for override in overrides:
        key = f"{override.key}.name" if override.key in ("model", "dataset") else override.key
        if key not in FIXED_KEYS or override.value == expected.get(key, override.value):
            continue
        # Skip manifests: one may list any dataset, including a dataset without a reader.
        if key == "dataset.name" and any(
            get_dataset_traits(str(name)).lists_files for name in (override.value, expected[key])
        ):
            continue
        raise UserError(
            f"{override.key}={override.value} contradicts the released {release.file_name}, "
            f"which was trained with {override.key}={expected[key]}. Omit {override.key}."
        )


def _merge_release_overrides(release: Release, overrides: Sequence[Override]) -> list[Override]:
    """Return the release's overrides that `overrides` do not replace, followed by `overrides`."""
    overridden_keys = {override.key for override in overrides}
    release_overrides = [
        override
        for override in parse_overrides(release.overrides)
        if override.key not in overridden_keys
        and not ("dataset" in overridden_keys and override.key.startswith("dataset."))
    ]
    return [*release_overrides, *overrides]


def _describe_assumptions(
    model: ComponentConfig, release: Release | None, overridden_keys: set[str]
) -> str:
    """Return the model's keys that the command line did not set, and where they come from."""
    lines = [
        f"  {key}={value}"
        for key, value in flatten_config(model.arguments, "model.").items()
        if key not in overridden_keys
    ]
    heading = (
        f"Recognised the released {release.file_name} by its hash, and used its config for "
        f"model={model.name}:"
        if release
        else f"Unknown weights file, so these defaults of model={model.name} are assumed. "
        "If it was trained with other values, pass them and convert again:"
    )
    return "\n".join([heading, *lines])
