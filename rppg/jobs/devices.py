"""The device and the precision that a `trainer` config selects on this machine."""

import torch

from rppg.config.schema import TrainerConfig
from rppg.errors import UserError
from rppg.inference.precision import resolve_precision


def select_device(trainer: TrainerConfig) -> torch.device:
    """Return the first of the trainer's devices."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    choices = ["auto", "cpu", *(["gpu", accelerator.type] if accelerator else [])]
    if trainer.accelerator not in choices:
        raise UserError(
            f"trainer.accelerator is {trainer.accelerator!r}; on this machine, choose from "
            f"{', '.join(choices)}."
        )
    if trainer.accelerator == "cpu" or accelerator is None:
        return torch.device("cpu")
    index = trainer.devices[0] if isinstance(trainer.devices, list) else 0
    return torch.device(accelerator.type, index)


def select_precision(trainer: TrainerConfig) -> str:
    """Return `trainer.precision`, with `auto` resolved for the trainer's device."""
    return resolve_precision(trainer.precision, select_device(trainer))
