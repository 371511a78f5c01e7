"""Preprocessing, exporting and auditing a dataset, for rppg-prepare."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from rppg.config.schema import DataConfig, DatasetConfig, ModelConfig
from rppg.errors import UserError
from rppg.evaluation.breakdowns import describe_cohort
from rppg.files import compute_digest, read_json, write_json
from rppg.jobs.output_validation import DEFAULT_OUTPUT_ROOT
from rppg.models.factory import inspect_model
from rppg.preprocessing.audit import audit_recordings
from rppg.preprocessing.cache import Cache
from rppg.preprocessing.cohort import Cohort
from rppg.preprocessing.loading import list_recordings, load_cohort
from rppg.preprocessing.ncku_export import NCKU_EXPORT_SPEC, export_ncku_crops
from rppg.results.directory import FORMAT, AuditDirectory, format_directory_name
from rppg.results.tables import write_csv

logger = logging.getLogger(__name__)


def preprocess_dataset(data: DataConfig, model: ModelConfig, cache: Cache) -> Cohort:
    """Cache the input of `model` for each recording. Without any video, load only the labels."""
    extractor = None
    if any(source.media.exists() for source in list_recordings(data.dataset, cache).recordings):
        extractor = inspect_model(model).input_spec.create_extractor(data.tracking.every_frames)
    else:
        logger.info("No video was found, so only the labels are audited.")
    return load_cohort(data.dataset, data.protocol, extractor, cache)


def export_cohort(data: DataConfig, export_directory: Path, cache: Cache) -> Cohort:
    """Write NCKU-rPPG's converted form, with lossless face crops, and return the source cohort."""
    if (layout := data.dataset.arguments.get("layout", data.dataset.name)) != "ncku":
        raise UserError(
            f"convert=DIR writes NCKU-rPPG's converted form. It needs dataset=ncku, not {layout}."
        )
    extractor = NCKU_EXPORT_SPEC.create_extractor(data.tracking.every_frames)
    cohort = load_cohort(data.dataset, data.protocol, extractor, cache)
    with cache.inherit_permissions(export_directory):
        export_ncku_crops(cohort, export_directory, cache.worker_count)
    logger.info("Converted: %s", export_directory)
    return cohort


def audit_cohort(
    cohort: Cohort, data: DataConfig, output_directory: Path | None, cache: Cache
) -> None:
    """Write audit.csv, reference.csv and cohort.json, and log the findings."""
    findings = audit_recordings(cohort.recordings)
    windows = pd.concat(recording.windows for recording in cohort.recordings)
    summary = describe_cohort(windows) | {
        "excluded": cohort.excluded,
        "protocol": data.protocol.to_mapping(),
    }
    audit_id = compute_digest(cohort.labels_digest, data.dataset.to_mapping().get("root"))
    directory = AuditDirectory(
        output_directory
        or DEFAULT_OUTPUT_ROOT / format_directory_name(f"audit-{cohort.name}", audit_id)
    )
    tables = {directory.audit_path: findings, directory.reference_path: windows}
    with cache.inherit_permissions(directory.path):
        write_audit(directory, data.dataset, summary, tables)
    for row in findings[findings.findings != ""].itertuples():
        logger.info("%s: %s", row.recording, row.findings)
    for key, value in summary.items():
        logger.info("%s: %s", key, value)
    logger.info("Audit: %s", directory.audit_path)


def write_audit(
    directory: AuditDirectory,
    dataset: DatasetConfig,
    summary: dict[str, Any],
    tables: Mapping[Path, pd.DataFrame],
) -> None:
    """Write the audit. It may replace only an earlier audit of the same dataset."""
    dataset_key = {"name": dataset.name, "root": dataset.root and str(dataset.root)}
    with directory.lock():
        if directory.cohort_path.exists():
            is_available = read_json(directory.cohort_path).get("dataset") == dataset_key
        else:
            is_available = not any(path.exists() for path in tables)
        if not is_available:
            raise UserError(
                f"{directory.path} contains the audit of another dataset, or other files with the "
                "same names. Pass another output=DIR."
            )
        write_json(directory.cohort_path, summary | {"dataset": dataset_key, "format": FORMAT})
        for path, table in tables.items():
            write_csv(path, table)
