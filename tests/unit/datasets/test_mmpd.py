import numpy as np
import pytest
from scipy.io import savemat

from rppg.datasets.mmpd import read_mmpd
from rppg.errors import UserError
from tests.support.dataset_files import RANDOM_FRAMES, write_text_file
from tests.support.layouts import list_layout, read_frames_and_labels
from tests.support.memory import measure_peak_bytes

DEFAULT_VARIABLES = {
    "video": (RANDOM_FRAMES / 255).astype(np.float32),
    "GT_ppg": np.arange(40.0)[None],
    "light": "LED-low",
    "motion": "Stationary",
    "exercise": "False",
    "skin_color": [[3]],
    "gender": "male",
    "glasser": "False",
    "hair_cover": "False",
    "makeup": "False",
}


def write_mmpd_file(path, compressed=True, **variables):
    path.parent.mkdir(parents=True, exist_ok=True)
    savemat(path, DEFAULT_VARIABLES | variables, appendmat=False, do_compression=compressed)
    return path


def get_names(listing):
    return [recording.name for recording in listing.recordings]


@pytest.fixture
def subject_directory(tmp_path):
    directory = tmp_path / "mat_dataset" / "Subject12"
    write_mmpd_file(directory / "P12_3.MAT", motion="Watching Videos", skin_color=[[5.0]])
    write_mmpd_file(directory / "p12_4.mat", compressed=False)
    write_text_file(directory / "._p12_3.mat", "")
    write_text_file(directory / "Thumbs.db", "")
    return directory


@pytest.fixture
def recordings(tmp_path, subject_directory):
    return read_mmpd(tmp_path).recordings


def test_metadata_become_columns(recordings):
    assert recordings[0].columns == {
        "subject": "subject12",
        "recording": "p12_3",
        "condition": "LED-low, Walking",
        "light": "LED-low",
        "motion": "Walking",
        "skin_type": "5",
    }


def test_letter_case_does_not_split_a_subject(recordings):
    assert [recording.subject for recording in recordings] == ["subject12"] * 2


def test_frames_are_read_exactly(recordings):
    np.testing.assert_array_equal(read_frames_and_labels(recordings[0])[0], RANDOM_FRAMES)


def test_ppg_has_one_sample_per_frame_at_30_fps(recordings):
    _, labels = read_frames_and_labels(recordings[0])
    assert (labels.frame_times_s[30], labels.ppg.interpolate(np.array([1.0]))[0]) == (1, 30)


def test_subject_directory_as_root_raises(subject_directory):
    with pytest.raises(UserError, match="the directory above it"):
        read_mmpd(subject_directory)


@pytest.fixture(scope="module")
def varied_root(tmp_path_factory):
    root = tmp_path_factory.mktemp("mmpd")
    write_mmpd_file(root / "subject1/p1_0.mat")
    write_mmpd_file(
        root / "subject1/p1_1.mat",
        light="Nature",
        motion="Stationary (after exercise)",
        skin_color=4,
        exercise="True",
        glasser="True",
    )
    write_mmpd_file(
        root / "subject2/p2_0.mat",
        light="Incandescent",
        motion="Talking",
        skin_color=6,
        gender="female",
        hair_cover="True",
        makeup="True",
    )
    return root


@pytest.mark.parametrize(
    ("overrides", "expected_names"),
    [
        ("light=null", ["p1_0", "p1_1", "p2_0"]),
        ("light=nature", ["p1_1"]),
        ("light=[LED-low,Incandescent]", ["p1_0", "p2_0"]),
        ("motion=Stationary", ["p1_0", "p1_1"]),
        ("motion=Stationary exercise=false", ["p1_0"]),
        ("skin_color=[4,6]", ["p1_1", "p2_0"]),
        ("skin_color=6", ["p2_0"]),
        ("gender=female", ["p2_0"]),
        ("glasser=true", ["p1_1"]),
        ("hair_cover=true", ["p2_0"]),
        ("makeup=false exclude=[p2_0]", ["p1_0", "p1_1"]),
    ],
)
def test_metadata_select_a_subset(varied_root, overrides, expected_names):
    listing = list_layout("mmpd", varied_root, *(f"dataset.{item}" for item in overrides.split()))
    assert get_names(listing) == expected_names
    assert len(listing.skipped) == 3 - len(expected_names)
    assert listing.all_subjects == ("subject1", "subject2")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("dataset.light=dim", r"dataset.light is 'dim', and must be one of LED-low"),
        ("dataset.skin_color=5", r"no usable recording.*3 is not in dataset.skin_color"),
    ],
)
def test_selection_without_a_match_raises(varied_root, override, message):
    with pytest.raises(UserError, match=message):
        list_layout("mmpd", varied_root, override)


def test_labels_are_read_without_the_video(tmp_path):
    video = np.zeros((40, 320, 240, 3), np.float32)
    write_mmpd_file(tmp_path / "subject1/p1_0.mat", compressed=False, video=video)
    assert measure_peak_bytes(lambda: read_mmpd(tmp_path).recordings[0].read_labels(None)) < 1e6


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"GT_ppg": np.arange(20.0)}, "There are 40 frames, but .* describes 20"),
        ({"GT_ppg": np.ones((2, 20))}, "GT_ppg must be a vector"),
        ({"video": RANDOM_FRAMES.astype(float)}, "not from 0 to 1"),
        ({"video": RANDOM_FRAMES[..., 0]}, r"but has \(40, 8, 6\)"),
        ({"motion": "Dancing"}, "motion is 'Dancing'"),
        ({"light": {"a": [1, 2]}}, "light is a struct"),
    ],
)
def test_invalid_variable_raises(tmp_path, variables, message):
    write_mmpd_file(tmp_path / "subject1/p1_0.mat", **variables)
    (recording,) = read_mmpd(tmp_path).recordings
    with pytest.raises(UserError, match=message):
        read_frames_and_labels(recording)


@pytest.mark.parametrize("compressed", [True, False])
@pytest.mark.parametrize("stop_byte", [0, 10, 60, 131, 2000, -3])
class TestTruncatedFile:
    @pytest.fixture(autouse=True)
    def path(self, tmp_path, compressed, stop_byte):
        write_mmpd_file(tmp_path / "subject1/p1_0.mat")
        path = write_mmpd_file(tmp_path / "subject1/p1_1.mat", compressed)
        path.write_bytes(path.read_bytes()[:stop_byte])
        return path

    def test_raises_with_both_sizes(self, tmp_path, path):
        with pytest.raises(UserError, match=rf"it has {path.stat().st_size} bytes, and needs \d+"):
            read_mmpd(tmp_path).recordings[1].read_labels(None)

    def test_can_be_excluded(self, tmp_path):
        assert get_names(list_layout("mmpd", tmp_path, "dataset.exclude=[p1_1]")) == ["p1_0"]
