"""Evaluate a checkpoint or an untrained model, and write its report.

examples:
  python evaluate.py checkpoint=outputs/RUN/model.ckpt              on its test subjects
  python evaluate.py checkpoint=FILE dataset=ubfc dataset.root=DIR  on all subjects of a dataset
  python evaluate.py model=pos_fft dataset=manifest dataset.root=manifest.csv

A checkpoint supplies the model, the preprocessing and the protocol, and is never scored on its
training subjects. Results are written to output=DIR, and preprocessed video to cache=DIR.
"""

from collections.abc import Sequence

from rppg.commands.applicability import check_scoring_overrides
from rppg.commands.composition import print_config_and_exit
from rppg.commands.evaluation_config import compose_evaluation_config
from rppg.commands.main import CommandLine, run_command
from rppg.commands.overrides import parse_overrides
from rppg.jobs.output_validation import DEFAULT_OUTPUT_ROOT, validate_job_directories


def main(argv: Sequence[str] | None = None) -> None:
    run_command(run_evaluation, __doc__, argv)


def run_evaluation(command_line: CommandLine) -> None:
    overrides = parse_overrides(command_line.arguments)
    config = compose_evaluation_config("evaluate", overrides)
    if command_line.prints_config:
        print_config_and_exit([config.to_mapping()])

    from rppg.jobs.planning import plan_evaluation
    from rppg.jobs.sweep import create_sweep
    from rppg.preprocessing.cache import Cache

    cache = Cache(config.runtime.cache, config.runtime.workers)
    validate_job_directories([config], cache.directory)
    check_scoring_overrides(overrides, [config])
    spec = plan_evaluation(config, cache)
    sweep = create_sweep(
        spec.model.name,
        spec,
        is_single_job=True,
        default_output_root=DEFAULT_OUTPUT_ROOT,
        launcher_overrides=[],
        cache=cache,
    )
    sweep.run([spec])
    sweep.write_results()
