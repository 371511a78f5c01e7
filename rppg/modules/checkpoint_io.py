"""Reading and writing last.ckpt, the state from which training resumes."""

from pathlib import Path
from typing import Any

from pytorch_lightning.plugins.io import TorchCheckpointIO

from rppg.checkpoints.serialisation import load_torch_file, save_torch_file


class AtomicCheckpointIO(TorchCheckpointIO):
    """Writes atomically within the destination directory, and loads with `weights_only=True`.

    Lightning's default writes through /tmp, where a killed process leaves a copy, and suppresses
    some errors.
    """

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None
    ) -> None:
        save_torch_file(Path(path), checkpoint)

    def load_checkpoint(self, path: str | Path, *_: Any, **__: Any) -> dict[str, Any]:
        return load_torch_file(
            Path(path), "a resumable training state. Delete it to train from the start"
        )
