"""The names of the directories of jobs, pooled folds and attribution runs."""

from rppg.config.schema import JobConfig
from rppg.results.directory import format_directory_name


def format_run_name(config: JobConfig, run_id: str, include_fold: bool = True) -> str:
    """Return a name such as `pure-cwt_cnn-gap-seed42-fold3-0123456789`, ending with `run_id`."""
    components = (*config.datasets, config.model.architecture, config.model.readout)
    parts = [component.name for component in components if component]
    if config.seed is not None:
        parts.append(f"seed{config.seed}")
    if include_fold and config.data.fold is not None:
        parts.append(f"fold{config.data.fold}")
    return format_directory_name("-".join(parts), run_id)
