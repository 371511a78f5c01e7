"""Add rppg-lab's three saved views to a W&B project. This connects to your W&B server.

examples:
  wandb login
  rppg-dashboard entity=my-team
  rppg-dashboard entity=my-team project=my-project
"""

import logging
from collections.abc import Sequence

from rppg.commands.composition import compose_command_config
from rppg.commands.main import CommandLine, run_command
from rppg.config.commands import DashboardConfig
from rppg.errors import UserError

logger = logging.getLogger(__name__)


def main(argv: Sequence[str] | None = None) -> None:
    run_command(create_dashboard, __doc__, argv)


def create_dashboard(command_line: CommandLine) -> None:
    config = DashboardConfig.from_mapping(compose_command_config("dashboard", command_line))
    if not config.entity:
        raise UserError("entity is not set. Pass your W&B user or team as entity=NAME.")
    try:
        from rppg.loggers.wandb_workspace import build_workspaces
    except ModuleNotFoundError as error:
        raise UserError(
            "rppg-dashboard needs the dashboard extra: pip install '.[dashboard]'"
        ) from error
    import wandb

    try:
        for workspace in build_workspaces(config.entity, config.project):
            logger.info("%s: %s", workspace.name, workspace.save().url)
    except wandb.Error as error:
        raise UserError(f"W&B rejected the workspace: {error}") from error
