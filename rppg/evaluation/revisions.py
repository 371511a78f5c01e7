"""Scoring revisions. Results of different revisions are never pooled, ranked or paired.

Append to `CHANGES` when a fix alters the metrics that the same config and data give.
"""

# CHANGES[n] is what differs between revision n and revision n + 1.
CHANGES = (
    "SaCo, the BH-rPPG reference, the validation of reference PPG, the alignment of a reference "
    "that shares the video's clock, and the abstention rule of ridge",
)
REVISION = len(CHANGES)
