"""Scheduler factories for conf/schedule. `step_count` is the total number of optimizer steps."""

from torch.optim import Optimizer
from torch.optim.lr_scheduler import ConstantLR, OneCycleLR, ReduceLROnPlateau

MIN_CYCLE_STEPS = 4  # keeps both phases of the cycle non-empty


def create_plateau_scheduler(
    optimizer: Optimizer, step_count: int, factor: float, patience: int
) -> ReduceLROnPlateau:
    """Multiply the learning rate by `factor` after `patience` epochs without improvement."""
    # torch reduces the learning rate after `patience + 1` such epochs.
    return ReduceLROnPlateau(optimizer, "min", factor, patience - 1, threshold=0)


def create_one_cycle_scheduler(optimizer: Optimizer, step_count: int) -> OneCycleLR:
    """Use the optimizer's learning rate as the peak of the cycle."""
    return OneCycleLR(optimizer, optimizer.defaults["lr"], max(step_count, MIN_CYCLE_STEPS))


def create_constant_scheduler(optimizer: Optimizer, step_count: int) -> ConstantLR:
    return ConstantLR(optimizer, factor=1.0)
