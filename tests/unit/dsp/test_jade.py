import numpy as np
import pytest

from rppg.dsp.jade import separate_sources


@pytest.fixture(params=[2, 3])
def planted_and_separated(request):
    source_count, generator = request.param, np.random.default_rng(0)
    sources = np.array(
        [np.sin(np.arange(5000) / 3), generator.laplace(size=5000), generator.random(5000)]
    )[:source_count]
    mixtures = 7 + generator.normal(size=(3, source_count)) @ sources
    return sources, separate_sources(mixtures, source_count)


def test_each_planted_source_is_recovered(planted_and_separated):
    planted, separated = planted_and_separated
    correlations = np.abs(np.corrcoef(planted, separated)[: len(planted), len(planted) :])
    assert correlations.max(axis=1).min() > 0.995


def test_separated_sources_are_white(planted_and_separated):
    _, separated = planted_and_separated
    np.testing.assert_allclose(np.cov(separated, bias=True), np.eye(len(separated)), atol=1e-9)
