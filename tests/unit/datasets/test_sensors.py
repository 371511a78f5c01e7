import numpy as np
import pytest

from rppg.datasets.sensors import read_reference
from rppg.errors import UserError
from rppg.preprocessing.validation import validate_labels
from tests.support.dataset_files import FRAME_TIMES_S, load_manifest_row, write_text_file
from tests.support.layouts import make_pulse_function

PULSE = make_pulse_function(72)(FRAME_TIMES_S)
RATE_BPM = 72 + np.sin(1.5 * FRAME_TIMES_S) + np.random.default_rng(0).normal(0, 0.3, 1200)


@pytest.fixture
def read_labels(tmp_path):
    def read_text(text, frame_times_s=(0, 1.0)):
        path = write_text_file(tmp_path / "reference.csv", text)
        return read_reference(path, np.array(frame_times_s))

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        "time_s,ppg\n0,1.5\n0.5,2\n1,-3\n",
        "\ufeffTime (s);PPG\r\n0;1,5\r\n\r\n0,5;2\r\n;\r\n1;-3\r\n",
        "Exported on Monday\n\nPLETH\tTime_ms\n1.5\t0\n2\t500\n-3\t1000\n",
        "Time and PPG of Ann\ntime,ppg\n[ms],a.u.\n0,1.5\n500,2\n1\u202f000,−3\n",
        'timestamp,bvp,note\n1700000000000,"1,5",a\n1700000000500,2,\n1700000001000,-3,"b, c"',
    ],
)
def test_csv_dialect_does_not_change_the_reference(read_labels, text):
    labels = read_labels(text)
    assert labels.ppg.times_s.tolist() == [0, 0.5, 1]
    assert labels.ppg.values.tolist() == [1.5, 2, -3]
    assert labels.rate_bpm is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "It is empty"),
        ("a,b\n1,2\n", "needs a header with time_s"),
        ("time_s,ppg\n0,1\n1,x\n", "line 3: 'x' is not a number"),
        ("time_s,ppg\n0,1\n2,1\n1,1\n", "line 4: the time is missing or decreases"),
        ("time_s,ppg\n0,\n1,\n", "columns have no values"),
        ("time_s,ppg,bvp\n0,1,2\n", "ppg and bvp name the same quantity"),
        ("time_s;ppg\n0;1,234\n1;998\n", "decimal mark or a thousands"),
        ("time_s;ppg\n0;998\n1;1.002\n", "decimal mark or a thousands"),
        ("time_s,ppg\n0,1\n1,12 13\n", "'12 13' is not a number"),
        ("time_s,ppg\n0,1\n1,1e999\n", "'1e999' is not a number"),
        ("time_s,ppg\n0,5,1,5\n", "4 values under 2 columns"),
    ],
)
def test_invalid_table_raises(read_labels, text, message):
    with pytest.raises(UserError, match=message):
        read_labels(text)


@pytest.mark.parametrize(
    ("header", "row_format", "message"),
    [
        ("time_s,hr_bpm", "{time_s:.2f},1.2", "beats per minute"),
        ("time_s,hr", "{time_s:.2f},830", "beats per minute"),
        ("time_s,ppg", "{time_s:.0f},{time_s}", "timestamps are not rounded"),
    ],
)
def test_wrong_unit_or_rounded_timestamps_raise(read_labels, header, row_format, message):
    times_s = np.arange(600) / 30
    text = "\n".join([header, *(row_format.format(time_s=time_s) for time_s in times_s)])
    with pytest.raises(UserError, match=message):
        validate_labels(read_labels(text, times_s))


@pytest.mark.parametrize(
    ("columns", "expected_reference"),
    [
        ({"PulseRate": 66, "SpO2": 98, "PulseWaveform": 64 + 30 * PULSE}, "waveform"),
        ({"PPG_Clean": PULSE, "PPG_Rate": RATE_BPM - 6, "PPG_Quality": 0.9}, "waveform"),
        ({"ppg": 120 + 0.5 * PULSE + 0.1 * FRAME_TIMES_S}, "waveform"),
        ({"PPG_Rate": RATE_BPM}, "oximeter"),
        ({"bvp_hr": RATE_BPM, "frame": np.arange(1200)}, "oximeter"),
        ({"hr": RATE_BPM, "ecg": PULSE}, "oximeter"),
    ],
)
def test_column_name_selects_the_reference(tmp_path, columns, expected_reference):
    recording = load_manifest_row(tmp_path, reference={"time_s": FRAME_TIMES_S, **columns})
    assert recording.labeller.select_reference(recording.labels) == expected_reference
    np.testing.assert_allclose(recording.scored_rates_bpm, np.full(61, 72), atol=0.5)


def test_beat_to_beat_rate_is_not_mistaken_for_a_waveform(tmp_path):
    rate_bpm = np.repeat(np.random.default_rng(0).uniform(55, 95, 48), 25)
    recording = load_manifest_row(tmp_path, reference={"time_s": FRAME_TIMES_S, "hr": rate_bpm})
    assert recording.scored_rates_bpm[0] == pytest.approx(rate_bpm[:300].mean(), abs=0.1)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"hr": 128 + 60 * PULSE}, "'hr' is named as a heart rate"),
        ({"BPM": 90 + 2 * PULSE}, "'bpm' is named as a heart rate"),
        ({"ppg": RATE_BPM}, "'ppg' is named as a waveform"),
        ({"pleth": RATE_BPM.round()}, "'pleth' is named as a waveform"),
        ({"hr": 66, "IR": 5e4 + 300 * PULSE}, "'ir' oscillates like a pulse"),
    ],
)
def test_values_that_contradict_the_column_name_raise(tmp_path, columns, message):
    with pytest.raises(UserError, match=message):
        load_manifest_row(tmp_path, reference={"time_s": FRAME_TIMES_S, **columns})
