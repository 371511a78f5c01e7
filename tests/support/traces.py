"""RGB traces with a planted pulse, generated independently of the project's simulator."""

import numpy as np

SKIN_RGB = np.array([180.0, 130.0, 110.0])
PULSE_RGB = np.array([0.0010, 0.0024, 0.0016])  # relative amplitudes; under 0.5 % peak to peak


def make_traces(hr_bpm, duration_s=26.0, fps=30.0, roi_count=3, seed=0, times_s=None):
    """Return the arrays of a traces file. `times_s` replaces `duration_s` and `fps`."""
    generator = np.random.default_rng([seed, round(hr_bpm * 10)])
    times_s = np.arange(round(duration_s * fps)) / fps if times_s is None else times_s
    phase = 2 * np.pi * hr_bpm / 60 * times_s
    ppg = np.sin(phase) + 0.3 * np.sin(2 * phase)
    illumination = 1 + 0.02 * np.sin(2 * np.pi * 0.2 * times_s)
    rgb = SKIN_RGB * illumination[:, None, None] * (1 - PULSE_RGB * np.sin(phase)[:, None, None])
    rgb = rgb + generator.normal(0, 0.04, (len(times_s), roi_count, 3))
    return {"time_s": times_s, "rgb": rgb, "ppg": ppg}


def write_trace_dataset(directory, subjects, **options):
    """Write one traces file per subject and a manifest, and return the manifest's path.

    Args:
        subjects: by name, either the arrays of the file or a heart rate for `make_traces`.
        options: passed to `make_traces`.
    """
    directory.mkdir(parents=True, exist_ok=True)
    lines = ["subject,traces"]
    for index, (name, content) in enumerate(subjects.items()):
        arrays = content if isinstance(content, dict) else make_traces(content, **options)
        np.savez(directory / f"r{index}.npz", **arrays)
        lines.append(f"{name},r{index}.npz")
    (directory / "manifest.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return directory / "manifest.csv"
