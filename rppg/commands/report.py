"""Write one report for all jobs under a directory, from their saved results.

examples:
  rppg-report runs=outputs/sweeps
  rppg-report runs=DIR 'exclude=[subject25,subject26]'    a subset, labelled post hoc
  rppg-report runs=DIR protocol=toolbox                   rescore the saved waveforms
  rppg-report runs=DIR output=paper/results

For a directory with results of explain.py, the report compares their attribution scores. Each
report is written to its own directory under DIR/reports, or to output=DIR.
"""

from collections.abc import Sequence

from rppg.commands.composition import compose_command_config
from rppg.commands.main import CommandLine, run_command
from rppg.config.commands import ReportConfig
from rppg.errors import UserError
from rppg.permissions import inherit_permissions


def main(argv: Sequence[str] | None = None) -> None:
    run_command(run_report, __doc__, argv)


def run_report(command_line: CommandLine) -> None:
    config = ReportConfig.from_mapping(compose_command_config("report", command_line))
    if not config.runs:
        raise UserError("runs is not set. Pass the directory of the results as runs=DIR.")

    from rppg.jobs.reporting import report_runs
    from rppg.results.directory import OutputDirectory

    runs_directory = OutputDirectory(config.runs)
    with inherit_permissions(runs_directory.find_config_paths(), config.output or config.runs):
        report_runs(runs_directory, config)
