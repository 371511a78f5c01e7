"""Subject identity.

Two names denote the same subject if they are in the same namespace and `normalise_subject` makes
them equal.
"""

import re
import unicodedata
from collections.abc import Iterable

from rppg.config.schema import DatasetConfig
from rppg.files import compute_digest

LATIN_ACCENTS = r"[\u0300-\u036f]"
SEPARATOR_CATEGORIES = "PZC"  # Unicode's punctuation, spaces and control characters


def compute_subject_namespace(dataset: DatasetConfig) -> str:
    """Return the namespace of the dataset's subject names. Checkpoints store this digest.

    All manifests have the same namespace, unless `dataset.people` distinguishes them.
    """
    return compute_digest(dataset.name, dataset.people, dataset.arguments.get("seed"))


def normalise_subject(name: str) -> str:
    """Remove letter case, accents, separators and leading zeros, so that `P-01` gives `p1`.

    A separator between two numbers is kept, because `1-2` is not `12`.
    """
    text = re.sub(LATIN_ACCENTS, "", unicodedata.normalize("NFKD", name)).casefold().strip()
    text = re.sub(r"(?<=\d)[.,]0+$", "", text)  # spreadsheets turn 7 into 7.0
    text = "".join(" " if unicodedata.category(c)[0] in SEPARATOR_CATEGORIES else c for c in text)
    text = re.sub(r"\d", lambda match: str(int(match[0])), " ".join(text.split()))  # to ASCII
    text = re.sub(r"(?<!\d)0+(?=\d)", "", text)
    return re.sub(r"(?<!\d) | (?!\d)", "", text) or name


def select_same_subjects(subjects: Iterable[str], other_names: Iterable[str]) -> set[str]:
    """Return the `subjects` that occur, in any spelling, in `other_names` of the same namespace."""
    normalised_names = set(map(normalise_subject, other_names))
    return {subject for subject in subjects if normalise_subject(subject) in normalised_names}
