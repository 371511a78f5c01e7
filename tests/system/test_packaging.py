"""The contents of the wheel and the sdist. `make test-release` installs and runs them."""

import subprocess
import sys
import tarfile
import zipfile

import pytest

from tests.support.commands import ROOT

SDIST_DIRECTORIES = ("rppg", "conf", "docs", "tests", "benchmarks")


def list_files(directory_name):
    return {
        path.relative_to(ROOT).as_posix()
        for path in (ROOT / directory_name).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


@pytest.fixture(scope="module")
def dist_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dist")
    command = [sys.executable, "-m", "hatchling", "build", "-d", directory]
    subprocess.run(command, cwd=ROOT, check=True)
    return directory


@pytest.fixture(scope="module")
def wheel_names(dist_directory):
    with zipfile.ZipFile(next(dist_directory.glob("*.whl"))) as wheel:
        return set(wheel.namelist())


@pytest.fixture(scope="module")
def sdist_names(dist_directory):
    with tarfile.open(next(dist_directory.glob("*.tar.gz"))) as sdist:
        return {name.partition("/")[2] for name in sdist.getnames()}


def test_wheel_contains_exactly_the_package_with_its_configs(wheel_names):
    expected = list_files("rppg") | {f"rppg/{name}" for name in list_files("conf")}
    assert {name for name in wheel_names if ".dist-info/" not in name} == expected


def test_wheel_contains_the_licence(wheel_names):
    assert any(name.endswith(".dist-info/licenses/LICENSE") for name in wheel_names)


def test_sdist_contains_the_project(sdist_names):
    root_files = {"Makefile", "constraints.txt", "train.py"}
    assert sdist_names >= root_files.union(*map(list_files, SDIST_DIRECTORIES))


def test_sdist_contains_no_other_directory(sdist_names):
    directories = {name.partition("/")[0] for name in sdist_names if "/" in name}
    assert directories == set(SDIST_DIRECTORIES)
