"""Argument parsing, process setup and error handling for all commands."""

import argparse
import logging
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rppg.config.plugins import register_plugins
from rppg.errors import UserError
from rppg.files import translate_disk_full_error
from rppg.interrupts import get_exit_status, raise_on_termination
from rppg.process import configure_process

logger = logging.getLogger(__name__)

PACKAGE_PREFIX = "package="


@dataclass(frozen=True)
class CommandLine:
    """A parsed command line.

    Attributes:
        arguments: the `key=value` arguments, except `package=…`.
        is_multirun: whether `-m` was passed.
        prints_config: whether `--cfg` was passed.
    """

    arguments: list[str]
    is_multirun: bool = False
    prints_config: bool = False


def run_command(
    action: Callable[[CommandLine], None],
    help_text: str | None,
    argv: Sequence[str] | None,
    supports_multirun: bool = False,
) -> None:
    """Parse `argv` (None: `sys.argv`) and call `action` with the user's plugins registered.

    A UserError or an OSError exits with status 1 and a message instead of a traceback.
    """
    configure_process()
    options = _create_parser(help_text, supports_multirun).parse_intermixed_args(argv)
    if options.cfg and "job" in options.arguments:  # Hydra's spelling is `--cfg job`
        options.arguments.remove("job")
    packages, arguments = [], []
    for argument in options.arguments:
        if argument.startswith(PACKAGE_PREFIX):
            packages.append(argument.removeprefix(PACKAGE_PREFIX))
        else:
            arguments.append(argument)
    command_line = CommandLine(arguments, supports_multirun and options.multirun, options.cfg)
    logging.raiseExceptions = False  # on a full disk, each line of W&B's log prints a traceback
    try:
        with (
            raise_on_termination(),
            register_plugins(packages, options.config_dir),
            translate_disk_full_error(),
        ):
            action(command_line)
    except (UserError, OSError) as error:
        logger.error("%s", error)
        sys.exit(1)
    except KeyboardInterrupt as interrupt:
        print("Interrupted. Run the same command to resume.", file=sys.stderr)
        sys.exit(get_exit_status(interrupt))


def _create_parser(help_text: str | None, supports_multirun: bool) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=help_text, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "arguments", nargs="*", metavar="key=value", help="config overrides, in Hydra's syntax"
    )
    parser.add_argument("--cfg", action="store_true", help="print the composed config and exit")
    parser.add_argument(
        "--config-dir",
        action="append",
        default=[],
        metavar="DIR",
        help="an additional config directory; package=NAME adds that package's conf/",
    )
    if supports_multirun:
        parser.add_argument(
            "-m", "--multirun", action="store_true", help="run a job for each value of key=a,b,c"
        )
    return parser
