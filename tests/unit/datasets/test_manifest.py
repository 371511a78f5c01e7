import pytest

from rppg.datasets.manifest import read_manifest
from rppg.errors import UserError
from tests.support.dataset_files import write_text_file
from tests.support.layouts import list_layout

TWO_VIDEOS = "Subject;Condition;Video;Reference\n007;Rest;a\\v.mp4;a/r.csv\nNa;;b/v.mp4;b/r.csv\n"


@pytest.fixture
def read_recordings(tmp_path):
    return lambda text: read_manifest(write_text_file(tmp_path / "list.csv", text)).recordings


def test_names_stay_strings(read_recordings):
    names = [(recording.subject, recording.condition) for recording in read_recordings(TWO_VIDEOS)]
    assert names == [("007", "Rest"), ("Na", "")]


def test_paths_are_relative_to_the_manifest(read_recordings, tmp_path):
    assert read_recordings(TWO_VIDEOS)[0].media == tmp_path / "a" / "v.mp4"


def test_recordings_with_equal_stems_are_named_by_path(read_recordings):
    assert read_recordings(TWO_VIDEOS)[1].name == "b/v.mp4"


def test_spellings_that_normalise_equally_are_merged(read_recordings):
    recordings = read_recordings(
        "subject,condition,traces\nAnn Lee,Rest,a.npz\nAnn\u00a0 Lee\u200b,rest,b.npz\n"
    )
    names = {(recording.subject, recording.condition) for recording in recordings}
    assert names == {("Ann Lee", "Rest")}


@pytest.mark.parametrize("names", [("ann", "Ann"), ("007", "7"), ("7", "7.0"), ("p1", "P01")])
def test_two_spellings_of_a_subject_raise(tmp_path, names):
    write_text_file(tmp_path / "manifest.csv", "subject,traces\n{},a.npz\n{},b.npz".format(*names))
    with pytest.raises(UserError, match="differ only in letter case"):
        list_layout("manifest", tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subject,video\na,v.mp4\n", "line 2: a row needs"),
        ("subject,video,reference\na,a.mp4,r.csv\nb,b.mp4,r.csv\n", "reference of both a and b"),
        ('subject,traces,note\na,a.npz,"moved\nb,b.npz,\n', "line 2: .* Check the quotes"),
        ("subject,traces\na,a.mp4\n", "line 2: a.mp4 is in the wrong column"),
    ],
)
def test_invalid_row_raises(read_recordings, text, message):
    with pytest.raises(UserError, match=message):
        read_recordings(text)


@pytest.mark.parametrize(
    "row",
    [
        *(f"rest,{name},b.npz" for name in ("#N/A", "n/a", "NA", "?", "-", "NULL", "#REF!")),
        *(f"{prefix}rest,p2,b.npz" for prefix in ("#", "# ", "//", "% ")),
    ],
)
def test_placeholder_or_comment_raises(read_recordings, row):
    with pytest.raises(UserError, match="line 3"):
        read_recordings(f"condition,subject,traces\nrest,p1,a.npz\n{row}\n")


@pytest.mark.parametrize(
    ("name", "suggestion"),
    [
        *((name, "timestamps") for name in ("timestamp", "frame_times", "Time stamps", "clock")),
        *((name, "condition") for name in ("conditions", "condtion", "cond")),
        *((name, "reference") for name in ("refrence", "reference_file", "ground_truth")),
        *((name, "imu") for name in ("imu_path", "accelerometer")),
    ],
)
def test_misspelt_optional_column_raises_with_a_suggestion(read_recordings, name, suggestion):
    with pytest.raises(UserError, match=f"unknown column .* Did you mean '{suggestion}'"):
        read_recordings(f"subject,traces,{name}\np1,a.npz,b.csv\n")


def test_misspelt_required_column_raises_with_a_suggestion(read_recordings):
    with pytest.raises(UserError, match="Did you mean 'video'"):
        read_recordings("subject,vidoe,reference\np1,a.mp4,a.csv")


def test_unrelated_columns_are_ignored(read_recordings):
    text = "subject,traces,age,note,label,time,video_id,session\np1,a.npz,30,x,calm,9:30,v7,2\n"
    assert len(read_recordings(text)) == 1
