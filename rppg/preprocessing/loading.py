"""Loading a dataset as a `Cohort`: listing, extraction, label validation and exclusion."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from rppg.config.schema import DatasetConfig, ProtocolConfig
from rppg.datasets.catalogue import get_dataset_traits, is_simulated_dataset, read_listing
from rppg.datasets.recording import Listing, Recording
from rppg.errors import UserError
from rppg.files import compute_digest
from rppg.preprocessing.cache import Cache
from rppg.preprocessing.cohort import Cohort
from rppg.preprocessing.extractors.base import Extractor
from rppg.preprocessing.inputs.spec import InputSpec
from rppg.preprocessing.labels import WindowLabeller
from rppg.preprocessing.recording import PreprocessedRecording
from rppg.preprocessing.subjects import compute_subject_namespace, normalise_subject
from rppg.preprocessing.validation import validate_labels

MAX_LISTED_RECORDINGS = 10  # in an error message


def list_recordings(dataset: DatasetConfig, cache: Cache) -> Listing:
    """Return the recordings that `dataset.exclude` does not name, sorted by subject and name."""
    listing = read_listing(
        dataset.name, dataset.root, dataset.arguments, cache.directory, cache.worker_count
    )
    _validate_exclude(dataset, listing)
    excluded_names = set(dataset.exclude)
    recordings, skipped = [], dict(listing.skipped)
    for recording in listing.recordings:
        if excluded_names & {recording.name, recording.subject}:
            skipped[recording.name] = "dataset.exclude"
        else:
            recordings.append(recording)
    _validate_names(dataset.root, recordings)
    if not recordings:
        raise UserError(f"{dataset.root} has no usable recording. {_describe_excluded(skipped)}")
    recordings.sort(key=lambda recording: (recording.subject, recording.name))
    listed_subjects = tuple(sorted({recording.subject for recording in listing.recordings}))
    return Listing(recordings, skipped, listing.all_subjects or listed_subjects)


def requires_decoding(dataset: DatasetConfig, extractor: Extractor, cache: Cache) -> bool:
    """Return whether `load_cohort` would decode video, so that a caller can validate first."""
    recordings = _get_extractable_listing(dataset, extractor, cache).recordings
    return bool(cache.find_missing(recordings, extractor))


def load_cohort(
    dataset: DatasetConfig, protocol: ProtocolConfig, extractor: Extractor | None, cache: Cache
) -> Cohort:
    """Preprocess all recordings, or raise one error that lists those that are unusable.

    The result is memoised in `cache`, so the jobs of a sweep load each dataset once.

    Args:
        extractor: None reads only the labels.
    """
    labeller = WindowLabeller(protocol.reference, protocol.margin_s, protocol.published is not None)
    key = Cohort, _compute_memo_key(dataset, extractor), labeller
    return cache.get_or_compute(key, partial(_build_cohort, dataset, labeller, extractor, cache))


def load_compatible_cohort[Inputs](
    dataset: DatasetConfig,
    protocol: ProtocolConfig,
    input_spec: InputSpec[Inputs],
    landmark_interval: int,
    cache: Cache,
) -> Cohort:
    """Load the cohort for a model, and raise if `input_spec` cannot read one of the recordings."""
    cohort = load_cohort(dataset, protocol, input_spec.create_extractor(landmark_interval), cache)
    raise_for_unusable_recordings(
        {
            recording.name: input_spec.find_incompatibility(recording)
            for recording in cohort.recordings
        }
    )
    return cohort


def raise_for_unusable_recordings(errors: Mapping[str, str | None]) -> None:
    """Raise one UserError for all recordings with an error.

    Args:
        errors: by recording name, an error message, or None for a usable recording.
    """
    if not (names := [name for name, error in errors.items() if error]):
        return
    lines = [f"{len(names)} of {len(errors)} recordings cannot be used:"]
    lines += [f"  {name}: {errors[name]}" for name in names[:MAX_LISTED_RECORDINGS]]
    if len(names) > MAX_LISTED_RECORDINGS:
        lines.append(f"  and {len(names) - MAX_LISTED_RECORDINGS} more")
    if len(names) < len(errors):
        lines.append(
            f"To continue without them, add them to 'dataset.exclude=[{','.join(names)}]'."
        )
    raise UserError("\n".join(lines))


def _validate_exclude(dataset: DatasetConfig, listing: Listing) -> None:
    valid_names = {*listing.skipped, *listing.all_subjects}
    for recording in listing.recordings:
        valid_names |= {recording.name, recording.subject}
    if unknown_names := set(dataset.exclude) - valid_names:
        raise UserError(
            f"dataset.exclude names {sorted(unknown_names)}, but {dataset.root or dataset.name} "
            "has no such subject or recording. Correct or remove these entries."
        )


def _validate_names(root: Path | None, recordings: list[Recording]) -> None:
    for name, count in Counter(recording.name for recording in recordings).items():
        if count > 1:
            raise UserError(f"{root} contains the recording {name} {count} times. Keep one.")
    # With two spellings, one subject could be in both the training split and the test split.
    spellings: dict[str, str] = {}
    for subject in sorted({recording.subject for recording in recordings}):
        if (other := spellings.setdefault(normalise_subject(subject), subject)) != subject:
            raise UserError(
                f"{root}: subjects {other!r} and {subject!r} differ only in letter case or zeros, "
                "accents or separators. Use one spelling for one subject, and names that differ "
                "in a letter or a number for two."
            )


def _describe_excluded(reasons: dict[str, str]) -> str:
    listed = dict(list(reasons.items())[:MAX_LISTED_RECORDINGS])
    remainder = f" and {len(reasons) - len(listed)} more" if len(reasons) > len(listed) else ""
    return f"Excluded: {listed}{remainder}."


def _compute_memo_key(dataset: DatasetConfig, extractor: Extractor | None) -> str:
    """`repr` also covers the fields of `extractor` that its equality ignores."""
    return compute_digest(dataset.to_mapping(), repr(extractor))


def _get_extractable_listing(
    dataset: DatasetConfig, extractor: Extractor | None, cache: Cache
) -> Listing:
    """Return `list_recordings`, memoised. Raise if `extractor` cannot read a recording."""

    def list_and_validate() -> Listing:
        listing = list_recordings(dataset, cache)
        if extractor:
            raise_for_unusable_recordings(
                {
                    recording.name: extractor.find_incompatibility(recording)
                    if recording.media.exists()
                    else f"{recording.media} does not exist."
                    for recording in listing.recordings
                }
            )
        return listing

    return cache.get_or_compute((Listing, _compute_memo_key(dataset, extractor)), list_and_validate)


def _build_cohort(
    dataset: DatasetConfig, labeller: WindowLabeller, extractor: Extractor | None, cache: Cache
) -> Cohort:
    listing = _get_extractable_listing(dataset, extractor, cache)
    recordings = _preprocess_recordings(listing.recordings, labeller, extractor, cache)
    # These reasons are stored in metrics.json.
    excluded = _find_high_variance_recordings(recordings, dataset.max_reference_sd_bpm) | {
        recording.name: f"a face in only {recording.face_fraction:.0%} of the frames"
        for recording in recordings
        if extractor and recording.face_fraction < dataset.min_face_share
    }
    if not (included := [recording for recording in recordings if recording.name not in excluded]):
        raise UserError(
            f"No recording is left. {_describe_excluded(excluded)} Lower dataset.min_face_share, "
            "or raise dataset.max_reference_sd_bpm."
        )
    return Cohort(
        name=dataset.name,
        subject_namespace=compute_subject_namespace(dataset),
        recordings=included,
        excluded=listing.skipped | excluded,
        all_subjects=listing.all_subjects,
        is_simulated=is_simulated_dataset(dataset.name, dataset.root),
        compares_by_digest=get_dataset_traits(dataset.name).compares_by_digest,
    )


def _preprocess_recordings(
    sources: list[Recording], labeller: WindowLabeller, extractor: Extractor | None, cache: Cache
) -> list[PreprocessedRecording]:
    entry_paths, errors = cache.extract_missing(sources, extractor) if extractor else ({}, {})
    recordings = []
    for source in sources:
        if source.name in errors:
            continue
        try:
            arrays = extractor.read_entry(entry_paths[source.name]) if extractor else {}
            labels = validate_labels(source.read_labels(arrays.get("time_s")))
            recordings.append(PreprocessedRecording(source, labels, arrays, labeller))
        except UserError as error:
            errors[source.name] = str(error)
    raise_for_unusable_recordings({source.name: errors.get(source.name) for source in sources})
    return recordings


def _find_high_variance_recordings(
    recordings: list[PreprocessedRecording], max_sd_bpm: float | None
) -> dict[str, str]:
    """Return a reason for each recording of a subject whose reference SD exceeds `max_sd_bpm`."""
    if max_sd_bpm is None:
        return {}
    recordings_by_subject = defaultdict(list)
    for recording in recordings:
        recordings_by_subject[recording.subject].append(recording)
    reasons: dict[str, str] = {}
    for subject_recordings in recordings_by_subject.values():
        rates_bpm = np.concatenate([recording.scored_rates_bpm for recording in subject_recordings])
        if len(rates_bpm) and (sd_bpm := rates_bpm.std()) > max_sd_bpm:
            reason = f"the reference's standard deviation is {sd_bpm:.1f} bpm, over {max_sd_bpm:g}"
            reasons |= {recording.name: reason for recording in subject_recordings}
    return reasons
