"""Print egoPPG-DB's clip count, window count and peak memory as JSON. Run in a new process.

usage: python -m tests.support.count_egoppg DATA_DIRECTORY
"""

import json
import re
import resource
import sys
from pathlib import Path


def count_samples(data_directory):
    # Imported here, because preprocessing workers import this module too, and need no torch.
    from rppg.commands.composition import compose_job_config
    from rppg.datamodules.splits import Split
    from rppg.datamodules.standard import EgoPPGDataModule
    from rppg.evaluation.protocols import WaveformProtocol
    from rppg.evaluation.waveforms import RecordingWaveforms
    from rppg.jobs.cohorts import load_cohorts
    from rppg.jobs.planning import plan_folds
    from rppg.models.factory import inspect_model
    from rppg.preprocessing.cache import Cache

    overrides = ["experiment=wsfg_paper", f"data_dir={data_directory}", "model.size_px=[16,32]"]
    cache = Cache(data_directory / "cache", worker_count=2)
    (spec,) = plan_folds(compose_job_config(*overrides), cache)
    cohort, _ = load_cohorts(spec, cache)
    input_spec, subjects = inspect_model(spec.model).input_spec, spec.subjects
    split = Split(subjects.train, subjects.val + subjects.test, [])
    datamodule = EgoPPGDataModule(cohort, input_spec, split, batch_size=8, seed=0)
    loaders = datamodule.train_dataloader(), datamodule.val_dataloader()
    clip_count = sum(len(batch["start_s"]) for loader in loaders for batch in loader)

    waveforms = []
    for recording in cohort.recordings:
        label, source = input_spec.get_inputs(recording).label, recording.source
        arrays = dict.fromkeys(["waveform", "label", "baseline"], label)
        arrays |= {"fps": 30, "clip_frames": 128, "differenced": False}
        waveforms.append(
            RecordingWaveforms.from_arrays(source.subject, source.name, source.condition, arrays)
        )
    protocol = WaveformProtocol(**spec.data.protocol.published.to_mapping())
    return {"clips": clip_count, "windows": len(protocol.score_recordings(waveforms))}


def measure_peak_gb():
    """Return the peak resident memory of this process or of any child."""
    # RUSAGE_SELF would include the peak of the parent that started this process.
    process_kb = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    return max(process_kb, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) / 1e6


if __name__ == "__main__":
    print(json.dumps(count_samples(Path(sys.argv[1])) | {"peak_gb": measure_peak_gb()}))
