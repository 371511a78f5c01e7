import numpy as np
import pandas as pd
import pytest

from rppg.evaluation.correlation import compute_spearman


def test_spearman_rho_is_the_pearson_r_of_tied_ranks():
    x, noise = map(pd.Series, np.random.default_rng(0).integers(0, 5, (2, 40)))
    expected = np.corrcoef(x.rank(), (x + noise).rank())[0, 1]
    assert compute_spearman(x, x + noise)[0] == pytest.approx(expected)
