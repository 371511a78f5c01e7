"""rppg/weights/released.yaml, whose configs describe full-size models."""

import re

from rppg.checkpoints.releases import RELEASES_PATH
from rppg.files import read_yaml
from tests.support.commands import build_test_model

RELEASES = read_yaml(RELEASES_PATH)


def test_every_key_is_a_sha256_digest():
    assert all(re.fullmatch("[0-9a-f]{64}", sha256) for sha256 in RELEASES)


def test_every_supported_release_builds_a_colour_model():
    for overrides in {entry["settings"] for entry in RELEASES.values() if "network" not in entry}:
        assert build_test_model(*overrides.split()).input.channels == 3
