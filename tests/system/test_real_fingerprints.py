"""Fingerprints of the traces of over 300 real recordings."""

import pytest

from rppg.datasets.io.traces import read_traces
from rppg.preprocessing.fingerprints import find_matches
from tests.support.fingerprints import compute_fingerprints, find_distinct_matches


@pytest.fixture(scope="module")
def traces(real):
    paths = sorted(real.glob("dataset-traces/*/*.npz"))
    assert len(paths) > 300
    return [read_traces(path)["rgb"] for path in paths]


@pytest.fixture(scope="module")
def fingerprints(traces):
    return compute_fingerprints(traces)


def test_different_recordings_do_not_match(fingerprints):
    assert not find_distinct_matches(fingerprints)


@pytest.mark.parametrize(
    "transform", [lambda rgb: rgb[50:250], lambda rgb: rgb[1:].round(2)], ids=["excerpt", "rounded"]
)
def test_modified_copy_matches_only_its_source(traces, fingerprints, transform):
    matches = find_matches(fingerprints, compute_fingerprints(map(transform, traces)))
    assert matches == {(index, index) for index in range(len(traces))}
