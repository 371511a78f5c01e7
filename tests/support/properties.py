"""Hypothesis settings and strategies that several property tests use."""

from hypothesis import settings
from hypothesis import strategies as st

DETERMINISTIC = settings(derandomize=True, database=None, deadline=None, max_examples=30)
SAMPLE_VALUES = st.lists(
    st.integers(-(10**6), 10**6).map(lambda hundredths: hundredths / 100), min_size=3, max_size=30
)
INTERVALS_MS = st.lists(st.integers(5, 120), min_size=30, max_size=30)
