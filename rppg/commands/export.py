"""Export a trained model to ONNX, and verify that ONNX Runtime agrees with torch.

examples:
  rppg-export output=DIR                      the bundled ridge model, as DIR/model.onnx
  rppg-export checkpoint=FILE output=DIR

Needs the onnx extra: pip install '.[onnx]'
"""

import logging
from collections.abc import Sequence

from rppg.commands.composition import compose_command_config
from rppg.commands.main import CommandLine, run_command
from rppg.config.commands import ExportConfig
from rppg.errors import UserError
from rppg.jobs.output_validation import (
    DEFAULT_OUTPUT_ROOT,
    list_data_roots,
    validate_output_directories,
)
from rppg.permissions import inherit_permissions

logger = logging.getLogger(__name__)


def main(argv: Sequence[str] | None = None) -> None:
    run_command(run_export, __doc__, argv)


def run_export(command_line: CommandLine) -> None:
    config = ExportConfig.from_mapping(compose_command_config("export", command_line))

    from rppg.checkpoints.checkpoint import BUNDLED_CHECKPOINT_PATH, Checkpoint
    from rppg.inference.onnx import export_onnx
    from rppg.results.directory import ExportDirectory, format_directory_name

    checkpoint = Checkpoint.load(config.checkpoint or BUNDLED_CHECKPOINT_PATH)
    spec, model = checkpoint.spec, checkpoint.build_model()
    default_name = format_directory_name(f"onnx-{spec.model.name}", spec.job.id)
    directory = ExportDirectory(config.output or DEFAULT_OUTPUT_ROOT / default_name)
    validate_output_directories(list_data_roots(spec), output=directory.path)
    source_paths = [config.checkpoint] if config.checkpoint else []
    with inherit_permissions(source_paths, directory.path), directory.lock():
        if directory.onnx_path.exists():
            raise UserError(f"{directory.onnx_path} exists. Remove it, or pass another output=DIR.")
        export_onnx(model, directory.onnx_path)
    logger.info("ONNX: %s", directory.onnx_path)
