"""LightningModules, losses, learning-rate schedules and callbacks."""
