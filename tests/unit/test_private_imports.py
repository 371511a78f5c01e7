"""Dependence on the private modules of libraries."""

import re

from tests.support.commands import ROOT


def test_only_the_offline_reader_imports_private_wandb_modules():
    paths = (path for name in ("rppg", "tests") for path in (ROOT / name).rglob("*.py"))
    pattern = re.compile(r"wandb\.(sdk|proto)")
    names = [path.name for path in paths if pattern.search(path.read_text(encoding="utf-8"))]
    assert names == ["wandb_files.py"]
