"""Preprocess a dataset into the cache, and audit its labels. Training also fills the cache.

examples:
  rppg-prepare dataset=pure dataset.root=DIR
  rppg-prepare dataset=ubfc dataset.root=DIR experiment=cwt_paper    the paper's cohort
  rppg-prepare dataset=egoppg dataset.root=DIR model=wsfg            the frames that a model reads
  rppg-prepare dataset=ncku dataset.root=DIR convert=NEW_DIR         lossless face crops
  rppg-prepare dataset=synthetic dataset.layout=bh dataset.root=NEW_DIR   write simulated video

Writes audit.csv, reference.csv and cohort.json to output=DIR, and preprocessed video to cache=DIR.
A dataset with labels but no video is audited too.
"""

from collections.abc import Sequence

from rppg.commands.applicability import check_command_keys, check_data_dir_applies
from rppg.commands.composition import compose_command_config
from rppg.commands.main import CommandLine, run_command
from rppg.commands.overrides import parse_overrides
from rppg.config.commands import PrepareConfig
from rppg.config.schema import JobConfig
from rppg.jobs.output_validation import validate_job_directories


def main(argv: Sequence[str] | None = None) -> None:
    run_command(run_preparation, __doc__, argv)


def run_preparation(command_line: CommandLine) -> None:
    mapping = compose_command_config("prepare", command_line)
    config = JobConfig.from_mapping(mapping)
    export_directory = PrepareConfig.from_mapping(mapping).convert
    overrides = parse_overrides(command_line.arguments)
    keys = ["dataset", "protocol", "tracking", "workers", "convert"]
    check_command_keys(overrides, keys if export_directory else [*keys, "model"], "rppg-prepare")
    check_data_dir_applies(overrides, [config])

    from rppg.jobs.audit import audit_cohort, export_cohort, preprocess_dataset
    from rppg.preprocessing.cache import Cache

    cache = Cache(config.runtime.cache, config.runtime.workers)
    validate_job_directories([config], cache.directory, convert=export_directory)
    if export_directory:
        cohort = export_cohort(config.data, export_directory, cache)
    else:
        cohort = preprocess_dataset(config.data, config.model, cache)
    audit_cohort(cohort, config.data, config.runtime.output, cache)
