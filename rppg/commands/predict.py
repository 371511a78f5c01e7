"""Estimate the heart rate from a video, a directory, traces or a camera. Not a medical device.

examples:
  rppg-predict input=face.mp4
  rppg-predict input=videos/ output=DIR              every video and traces file in the directory
  rppg-predict input=frames/ fps=30                  one recording, stored as images
  rppg-predict input=camera:0 seconds=60             for 60 s, or until Ctrl-C
  rppg-predict input=face.mp4 abstain=false track=false checkpoint=FILE

Writes windows.csv, pulse.csv, summary.json and rate.png, and beats.csv if individual beats are
detected. A window without a detectable pulse has an empty heart rate and a reason.
"""

from collections.abc import Sequence

from rppg.commands.applicability import (
    check_command_keys,
    check_overrides_apply,
    find_unused_scoring_keys,
)
from rppg.commands.composition import compose_command_config
from rppg.commands.main import CommandLine, run_command
from rppg.commands.overrides import Override, parse_overrides
from rppg.config.commands import PredictConfig
from rppg.errors import UserError


def main(argv: Sequence[str] | None = None) -> None:
    run_command(run_prediction, __doc__, argv)


def run_prediction(command_line: CommandLine) -> None:
    config = PredictConfig.from_mapping(compose_command_config("predict", command_line))
    overrides = parse_overrides(command_line.arguments)
    if not config.input:
        raise UserError(
            "input is not set. Pass input=VIDEO, a directory, a traces .npz or camera:0. "
            "See --help."
        )
    if config.is_camera:  # a camera supplies its own timestamps
        check_command_keys(overrides, config.get_keys() - {"fps", "timestamps"}, config.input)
    _check_model_overrides(config, overrides)
    if config.seconds and not (config.is_camera or config.stream):
        raise UserError(
            f"seconds={config.seconds} only applies to a camera or to stream=true. "
            "Omit it, or add stream=true."
        )

    from rppg.jobs.prediction import predict_inputs

    predict_inputs(config.input, config)


def _check_model_overrides(config: PredictConfig, overrides: Sequence[Override]) -> None:
    """Raise for an override that the checkpoint's model does not read."""
    from rppg.checkpoints.checkpoint import BUNDLED_CHECKPOINT_PATH, Checkpoint

    # With abstain=true, `track` always applies: the bundled model that detects the pulse reads it.
    model_keys = ["precision"] if config.abstain else ["precision", "track"]
    if model_overrides := [override for override in overrides if override.key in model_keys]:
        spec = Checkpoint.load(config.checkpoint or BUNDLED_CHECKPOINT_PATH).spec
        check_overrides_apply(model_overrides, [spec], find_unused_scoring_keys)
