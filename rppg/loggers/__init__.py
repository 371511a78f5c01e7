"""Weights & Biases logging. All results are stored locally, so a W&B error is only a warning."""
