import numpy as np
import pandas as pd
import pytest

from rppg.inference.neighbourhood import Neighbourhood


@pytest.mark.parametrize("future_count", [0, 3])
def test_mean_matches_a_rolling_mean(future_count):
    values = pd.Series(np.random.default_rng(0).random(30)).mask(lambda series: series < 0.2)
    rolling = values.rolling(4 + future_count, min_periods=1, center=bool(future_count))
    actual = Neighbourhood(3, future_count).compute_mean("name", values.to_numpy())
    np.testing.assert_allclose(actual, rolling.mean().where(values.notna()))
