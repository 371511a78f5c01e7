"""Compute attribution maps for a checkpoint's test clips, and score their faithfulness.

examples:
  python explain.py checkpoint=FILE
  python explain.py checkpoint=FILE max_clips=20 'methods=[rollout,beyond_intuition]'
  python explain.py checkpoint=FILE dataset=ubfc dataset.root=DIR     on another dataset
  python explain.py checkpoint=FILE parser=bisenet.onnx               or masks=DIR
  python explain.py runs=outputs/sweeps                               every checkpoint of a sweep

Results are written to output=DIR, and preprocessed video to cache=DIR. Running the same command
again resumes it.
"""

from collections.abc import Sequence
from pathlib import Path

from rppg.commands.applicability import (
    check_attribution_overrides,
    check_command_keys,
    check_scoring_overrides,
)
from rppg.commands.composition import compose_config, print_config_and_exit
from rppg.commands.evaluation_config import compose_evaluation_config
from rppg.commands.main import CommandLine, run_command
from rppg.commands.overrides import Override, parse_overrides
from rppg.config.commands import ExplainConfig
from rppg.config.mapping import escape_interpolation
from rppg.config.schema import ModelConfig
from rppg.errors import UserError
from rppg.jobs.output_validation import DEFAULT_OUTPUT_ROOT, validate_job_directories

# Attribution uses the model's raw output, in float32.
UNUSED_KEYS = ("track", "abstain", "diagnostics", "trainer.precision")


def main(argv: Sequence[str] | None = None) -> None:
    run_command(run_explanation, __doc__, argv)


def run_explanation(command_line: CommandLine) -> None:
    overrides = parse_overrides(command_line.arguments)
    # Whether a nested key exists depends on the dataset, which each checkpoint supplies.
    top_level_overrides = [override for override in overrides if "." not in override.key]
    mapping = compose_config("explain", top_level_overrides)
    if command_line.prints_config:
        print_config_and_exit([mapping])
    options = ExplainConfig.from_mapping(mapping)
    checkpoint_paths = _find_checkpoints(ModelConfig.from_mapping(mapping).checkpoint, options.runs)
    overrides = [override for override in overrides if override.key not in ("runs", "checkpoint")]
    unused_overrides = [override for override in overrides if override.key in UNUSED_KEYS]
    check_command_keys(unused_overrides, [], "explain.py")

    from rppg.jobs.attribution import plan_attribution, run_attributions
    from rppg.preprocessing.cache import Cache

    configs = [
        compose_evaluation_config(
            "explain", [Override("checkpoint", escape_interpolation(str(path))), *overrides]
        )
        for path in checkpoint_paths
    ]
    cache = Cache(configs[0].runtime.cache, configs[0].runtime.workers)
    validate_job_directories(configs, cache.directory)
    check_scoring_overrides(overrides, configs)
    specs = [plan_attribution(config, options.attribution, cache) for config in configs]
    methods = dict.fromkeys(method for spec in specs for method in spec.attribution.methods or [])
    check_attribution_overrides(overrides, methods)
    run_attributions(
        specs,
        is_single_run=options.runs is None,
        default_output_root=DEFAULT_OUTPUT_ROOT,
        cache=cache,
    )


def _find_checkpoints(checkpoint_path: Path | None, runs_directory: Path | None) -> list[Path]:
    from rppg.results.directory import OutputDirectory

    if checkpoint_path and not runs_directory:
        return [checkpoint_path]
    if checkpoint_path or not runs_directory:
        raise UserError(
            "Pass either checkpoint=FILE, or runs=DIR for every checkpoint under a directory."
        )
    if not (paths := OutputDirectory(runs_directory).find_checkpoint_paths()):
        raise UserError(
            f"There is no model.ckpt under runs={runs_directory}. "
            "Set runs=DIR to the output directory of train.py."
        )
    return paths
