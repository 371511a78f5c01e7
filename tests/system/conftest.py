# These files start first, so that no worker is left running one of them alone at the end.
SLOWEST_FILES = (
    "test_planted_patch.py",
    "test_sweep_files.py",
    "test_launchers.py",
    "test_learning.py",
    "test_real_recordings.py",
    "test_pairings.py",
)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in SLOWEST_FILES)
