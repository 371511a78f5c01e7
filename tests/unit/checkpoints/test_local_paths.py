from rppg.checkpoints.local_paths import remove_local_paths


def test_directories_are_removed_from_any_key():
    config = {
        "loss": {"table": "/home/ann/gain.npy", "operator": "/"},
        "trainer": {"default_root_dir": "/home/ann"},
        "dataset": {"root": "/home/ann/manifest.csv", "exclude": ["/home/ann/a.mp4", "b/c.mp4"]},
        "logger": {"notes": "see /home/ann"},
    }
    assert remove_local_paths(config) == {
        "loss": {"table": "gain.npy", "operator": "/"},
        "trainer": {"default_root_dir": ""},
        "dataset": {"root": None, "exclude": ["a.mp4", "b/c.mp4"]},
    }
