"""The example package and commands of docs/extending.md, extracted from the page."""

import re
import shlex
import sys
from contextlib import contextmanager

from tests.support.commands import ROOT

PAGE = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")
COMMANDS = [shlex.split(line) for line in re.findall(r"^rppg-\w+ package=.*", PAGE, re.MULTILINE)]
FILE_PATTERN = re.compile(r"^`(mylab/[^`]*)`\n\n```\w+\n(.*?)```", re.DOTALL | re.MULTILINE)


def write_package(directory):
    """Write the package `mylab` into `directory`, and return its path."""
    for name, text in FILE_PATTERN.findall(PAGE):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text, encoding="utf-8")
    return directory / "mylab"


@contextmanager
def create_plugin_package(directory):
    """Write the package under a path with special characters, and unload its modules at exit."""
    try:
        yield write_package(directory / "my code, (成大)")
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "mylab"]:
            del sys.modules[name]
