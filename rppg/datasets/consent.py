"""Whether a recording's frames may appear in a result."""

from rppg.datasets import ubfc
from rppg.datasets.recording import Recording


def may_show_frames(recording: Recording) -> bool:
    """Return False if the subject did not consent to the publication of their image.

    UBFC-rPPG's rule applies to every reader, because manifests often list that dataset's files.
    """
    return recording.has_publication_consent and not ubfc.is_publication_withheld(recording)
