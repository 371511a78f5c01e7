"""Fingerprints of RGB traces, without a recording."""

from rppg.preprocessing.fingerprints import (
    Fingerprint,
    compute_signs,
    digest_segments,
    find_matches,
)


def compute_fingerprints(traces):
    return [Fingerprint(tuple(digest_segments(rgb)), *compute_signs(rgb)) for rgb in traces]


def find_distinct_matches(fingerprints):
    """Return the index pairs of different fingerprints that match."""
    return {pair for pair in find_matches(fingerprints, fingerprints) if pair[0] != pair[1]}
