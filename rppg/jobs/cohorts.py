"""Loading the cohorts of a job's datasets."""

from rppg.config.schema import JobConfig
from rppg.errors import UserError
from rppg.models.factory import inspect_model
from rppg.preprocessing.cache import Cache
from rppg.preprocessing.cohort import Cohort
from rppg.preprocessing.loading import load_compatible_cohort


def load_cohorts(config: JobConfig, cache: Cache) -> tuple[Cohort, Cohort | None]:
    """Return the cohorts of `dataset` and `test_dataset`, decoding any video that is not cached.

    Raises:
        UserError: if the protocol cannot score the model, or the model cannot read a recording.
    """
    model_info, protocol = inspect_model(config.model), config.data.protocol
    if protocol.published and not model_info.model_class.supports_waveform_protocols:
        raise UserError(
            f"protocol={protocol.name} scores waveforms, but model={config.model.name} predicts a "
            "heart rate. Choose another protocol or model."
        )
    landmark_interval = config.data.tracking.every_frames
    cohort, *test_cohorts = (
        load_compatible_cohort(dataset, protocol, model_info.input_spec, landmark_interval, cache)
        for dataset in config.datasets
    )
    return cohort, test_cohorts[0] if test_cohorts else None


def select_scored_cohort(config: JobConfig, cohort: Cohort, test_cohort: Cohort | None) -> Cohort:
    return test_cohort if test_cohort and config.scoring.score == "test" else cohort
