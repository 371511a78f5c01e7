"""--help stays fast, in a new interpreter."""

import subprocess
import sys

from rppg.config.commands import SCHEMAS_BY_CONFIG_NAME

HEAVY_LIBRARIES = {"torch", "pandas", "scipy", "wandb", "hydra"}
SCRIPT = """
import contextlib, importlib, sys
for command in sys.argv[1:]:
    with contextlib.suppress(SystemExit):
        importlib.import_module(f"rppg.commands.{command}").main(["--help"])
print(*sys.modules, file=sys.stderr)
"""


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-c", SCRIPT, *SCHEMAS_BY_CONFIG_NAME]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert process.stdout.count("examples:") == len(SCHEMAS_BY_CONFIG_NAME)
    assert not HEAVY_LIBRARIES.intersection(process.stderr.split())
