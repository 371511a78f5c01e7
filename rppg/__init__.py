"""An experiment framework for remote photoplethysmography."""

import importlib
from typing import Any

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    """Import `Predictor` lazily, so that `import rppg` does not import torch."""
    if name == "Predictor":
        return importlib.import_module("rppg.inference.predictor").Predictor
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
