"""No cache entry is more readable than its video."""

import os
import stat

import pytest

from rppg.simulate.dataset import Simulation
from tests.support.commands import get_manifest_overrides
from tests.support.permissions import get_file_modes, use_default_umask

pytestmark = pytest.mark.skipif(os.name != "posix", reason="tests POSIX modes")


@pytest.fixture(scope="module", autouse=True)
def default_umask():
    with use_default_umask():
        yield


def test_cached_crops_follow_the_mode_of_their_video(cli, tmp_path):
    Simulation(n_subjects=1, duration_s=2, size_px=96).write(tmp_path / "data", workers=1)
    cli.cache = tmp_path / "cache"
    overrides = [*get_manifest_overrides(tmp_path / "data"), "model=wsfg", "model.size_px=[32,32]"]
    cli.run("prepare", *overrides)
    assert get_file_modes(cli.cache) == get_file_modes(cli.output) == {0o644}

    (tmp_path / "data" / "s01-c1.mkv").chmod(0o600)
    audit = cli.run("prepare", *overrides, output=tmp_path / "private")
    assert len(list(cli.cache.rglob("*.frames"))) == 2  # the earlier entry is restricted too
    assert get_file_modes(cli.cache) == get_file_modes(audit.directory) == {0o600}
    assert stat.S_IMODE((cli.cache / "cropping").stat().st_mode) == 0o755
