"""The preprocessed recordings of one dataset."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rppg.datasets.recording import Recording
from rppg.files import compute_digest
from rppg.preprocessing.fingerprints import Fingerprint, find_matches
from rppg.preprocessing.recording import PreprocessedRecording


@dataclass(frozen=True)
class Cohort:
    """The result of `rppg.preprocessing.loading.load_cohort`.

    Attributes:
        name: the name of the dataset in `conf/dataset/`.
        subject_namespace: see `rppg.preprocessing.subjects`.
        recordings: sorted by subject, then by name.
        excluded: the reason for each excluded recording, by name.
        all_subjects: the subjects of the dataset before any exclusion.
        compares_by_digest: recognise only exact copies of a recording. Set for a simulated dataset
            of over 10,000 recordings, whose full fingerprints would be too large to store.
    """

    name: str
    subject_namespace: str
    recordings: list[PreprocessedRecording]
    excluded: dict[str, str]
    all_subjects: tuple[str, ...] = ()
    is_simulated: bool = False
    compares_by_digest: bool = False

    @property
    def subjects(self) -> list[str]:
        return sorted({recording.source.subject for recording in self.recordings})

    def select_subjects(self, subjects: Collection[str]) -> list[PreprocessedRecording]:
        """Return the recordings of `subjects`, in the order of `recordings`."""
        included = set(subjects)
        return [recording for recording in self.recordings if recording.source.subject in included]

    def get_scored_rates_bpm(self, subjects: Collection[str]) -> np.ndarray:
        """Return the reference heart rates of all scored windows of `subjects`."""
        rates_bpm = [recording.scored_rates_bpm for recording in self.select_subjects(subjects)]
        return np.concatenate([[], *rates_bpm])

    @property
    def labels_digest(self) -> str:
        """Identifies the recordings' names and labels, independently of the extractor."""
        return compute_digest([recording.labels_digest for recording in self.recordings])

    @property
    def digest(self) -> str:
        """Identifies all data that a job can read."""
        content_digests = [recording.content_digest for recording in self.recordings]
        return compute_digest(self.labels_digest, content_digests, self.excluded)

    @cached_property
    def fingerprints(self) -> list[Fingerprint]:
        """One fingerprint per entry of `recordings`."""
        if not self.compares_by_digest:
            return [recording.fingerprint for recording in self.recordings]
        return [
            Fingerprint((recording.trace_digest,) if recording.has_varying_trace else ())
            for recording in self.recordings
        ]

    def serialise_fingerprints(self, subjects: Collection[str]) -> list[str]:
        """Return the fingerprints of `subjects` as a checkpoint stores them.

        The entries are sorted, so that their order does not reveal their subjects.
        """
        included = set(subjects)
        return sorted(
            entry
            for recording, fingerprint in zip(self.recordings, self.fingerprints, strict=True)
            if recording.source.subject in included
            for entry in fingerprint.to_strings()
        )

    def find_copies(self, other: Cohort) -> list[tuple[Recording, Recording]]:
        """Return each pair of distinct recordings, from `self` and `other`, with common frames."""
        if other is self:
            index_pairs = self._internal_matches
        else:
            index_pairs = find_matches(self.fingerprints, other.fingerprints)
        return [
            (self.recordings[index].source, other.recordings[other_index].source)
            for index, other_index in sorted(index_pairs)
        ]

    @cached_property
    def _internal_matches(self) -> set[tuple[int, int]]:
        """Cached, because every fold checks them."""
        matches = find_matches(self.fingerprints, self.fingerprints)
        return {(index, other_index) for index, other_index in matches if index != other_index}
