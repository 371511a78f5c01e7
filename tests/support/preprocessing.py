"""Preprocessing without a dataset, a cache or a command."""

from pathlib import Path

from rppg.datasets.manifest import ManifestRecording
from rppg.datasets.recording import Labels
from rppg.dsp.sampling import Signal
from rppg.errors import UserError
from rppg.inference.estimator import create_estimator
from rppg.models.fourier_peak import FourierPeak
from rppg.preprocessing.labels import WindowLabeller
from rppg.preprocessing.recording import PreprocessedRecording
from rppg.preprocessing.validation import validate_labels

BAND_BPM = (45, 150)
POS_MODEL = FourierPeak("pos", BAND_BPM)


def preprocess_traces(arrays, rate_bpm=None, reference="waveform"):
    """Return the recording `r` of subject `s` for the arrays of `make_traces`, with 5 s margins.

    Args:
        rate_bpm: an oximeter's `Signal`.
    """
    times_s = arrays["time_s"]
    labels = validate_labels(Labels(times_s, Signal(times_s, arrays["ppg"]), rate_bpm))
    source = ManifestRecording("s", "r", "", Path("r.npz"), None)
    return PreprocessedRecording(source, labels, arrays, WindowLabeller(reference, 5))


def estimate_windows(arrays, model=POS_MODEL):
    """Return the windows of `preprocess_traces(arrays)`, with the columns that `model` outputs."""
    recording = preprocess_traces(arrays)
    return recording.windows.join(create_estimator(model).predict_recording(recording).windows)


def run_tasks_in_process(tasks, description, workers=None):
    """A replacement for `rppg.parallel.run_tasks` that starts no worker process."""
    errors = {}
    for name, task in tasks.items():
        try:
            task()
        except UserError as error:
            errors[name] = str(error)
    return errors
