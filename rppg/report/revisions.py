"""Separating the results of different scoring revisions in a report."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from rppg.evaluation.revisions import CHANGES, REVISION


def split_by_revision[T](
    results: Sequence[T], get_revision: Callable[[T], int]
) -> Iterator[tuple[int, str, list[T]]]:
    """Yield (revision, file name suffix, results), newest first. The newest has no suffix."""
    revisions = sorted(set(map(get_revision, results)), reverse=True)
    for revision in revisions:
        suffix = "" if revision == revisions[0] else f"-revision-{revision}"
        yield revision, suffix, [result for result in results if get_revision(result) == revision]


def describe_revisions(revisions: Iterable[int]) -> list[str]:
    """Return one notice for each distinct value in `revisions` other than `REVISION`."""
    notices = []
    for revision in sorted(set(revisions) - {REVISION}):
        reason = (
            f"predate fixes to {'; '.join(CHANGES[revision:])}. Run their commands again"
            if revision < REVISION
            else "come from a newer version of rppg-lab. Upgrade rppg-lab"
        )
        notices.append(
            f"Results of scoring revision {revision} are not pooled or ranked with those of the "
            f"current revision, {REVISION}. They {reason} to compare them."
        )
    return notices


def append_revision(title: str, revision: int) -> str:
    """Append `revision` to `title`, unless it is the current revision."""
    return title if revision == REVISION else f"{title} (scoring revision {revision})"
