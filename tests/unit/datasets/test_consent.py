from rppg.datasets.consent import may_show_frames
from rppg.datasets.ibvp import read_ibvp
from rppg.datasets.manifest import read_manifest
from rppg.datasets.ubfc import read_ubfc
from tests.support.dataset_files import write_text_file


def test_ibvp_subjects_without_consent_are_hidden(tmp_path):
    for name in ("p07_a", "p08_a"):
        write_text_file(tmp_path / name / f"{name}_bvp.csv", "")
    assert list(map(may_show_frames, read_ibvp(tmp_path).recordings)) == [True, False]


def test_ubfc_subjects_without_consent_are_hidden(tmp_path):
    for number in (20, 21, 27):
        write_text_file(tmp_path / f"subject{number}/ground_truth.txt", "")
    assert list(map(may_show_frames, read_ubfc(tmp_path).recordings)) == [True, False, False]


def test_ubfc_subjects_without_consent_are_hidden_in_a_manifest(tmp_path):
    rows = ["a,subject20/vid.avi,a.csv", "b,subject21/vid.avi,b.csv", "Subject27,c.avi,c.csv"]
    path = write_text_file(tmp_path / "list.csv", "\n".join(["subject,video,reference", *rows]))
    assert list(map(may_show_frames, read_manifest(path).recordings)) == [True, False, False]
