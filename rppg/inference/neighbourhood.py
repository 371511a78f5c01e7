"""Averages over neighbouring windows, for a whole recording or one window of a stream at a time."""

from dataclasses import dataclass, field

import numpy as np

NEIGHBOUR_COUNT = 20  # on each side; windows this far apart do not overlap


@dataclass
class Neighbourhood:
    """The `past_count` windows before each window, the window, and the `future_count` after it.

    `history` holds the last `past_count` rows of each named series, for a stream's next call.
    """

    past_count: int
    future_count: int
    history: dict[str, np.ndarray] = field(default_factory=dict)

    def compute_mean(self, name: str, values: np.ndarray) -> np.ndarray:
        """Return the mean of the terms of `compute_sum`; NaN where `values` is NaN."""
        total, count = self.compute_sum(name, values)
        return total / np.where(np.isnan(values), np.nan, count)

    def compute_sum(self, name: str, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Append `values` (windows, ...) to the series `name`, and sum it around each window.

        Returns the sums and the counts of their terms. NaN values are skipped.
        """
        series = np.concatenate([self.history.get(name, values[:0]), values], dtype=float)
        self.history[name] = series[max(0, len(series) - self.past_count) :]
        indices = np.arange(len(series) - len(values), len(series))
        starts = (indices - self.past_count).clip(0)
        stops = (indices + self.future_count + 1).clip(max=len(series))

        def compute_window_sums(terms: np.ndarray) -> np.ndarray:
            totals = np.cumulative_sum(terms, axis=0, include_initial=True)
            return totals[stops] - totals[starts]

        return compute_window_sums(np.nan_to_num(series)), compute_window_sums(np.isfinite(series))
