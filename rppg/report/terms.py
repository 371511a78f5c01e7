"""The terms that reports show for stored column names and values."""

HEART_RATE_LABEL = "Heart rate (bpm)"
TIME_LABEL = "Time (s)"

# How a published protocol averages, by its `mean_over`.
AVERAGING_DESCRIPTIONS = {
    "windows": "Metrics are pooled over windows.",
    "people": "Subjects are weighted equally.",
    "folds": "Each metric is the mean over folds; r is first averaged over a fold's subjects.",
}
PAIRED_TEST_DESCRIPTION = (
    "Better and Worse count subjects. The confidence interval (CI) of the median is bootstrapped "
    "over subjects. The Wilcoxon signed-rank test and the sign-flip permutation test (perm.) are "
    "two-sided."
)
# The attribution scores, and the performance metrics that they are correlated with.
SCORE_NAMES = {
    "error_bpm": "absolute error (bpm)",
    "waveform_r": "waveform r",
    "snr_db": "SNR (dB)",
    "skin": "skin coverage",
    "coverage": "skin coverage",
    "cardiac_share": "cardiac fraction",
    "saco": "SaCo",
}
# The column headings that several tables use, and that `_TOKENS` and `_UNITS` do not produce.
_HEADINGS = {
    "person_mae_bpm": "Per-subject MAE (bpm)",
    "pearson_r": "Pearson r",
    "within_5_bpm": "Within 5 bpm",
    "people": "Subjects",
    "against": "Compared with",
    "wins": "Better",
    "losses": "Worse",
    "median_gain_bpm": "Median improvement (bpm)",
    "median_gain": "Median improvement",
    "low_bpm": "95 % CI lower",
    "high_bpm": "95 % CI upper",
    "low": "95 % CI lower",
    "high": "95 % CI upper",
    "rank_biserial": "Rank-biserial r",
    "wilcoxon_w": "W",
    "wilcoxon_holm_p": "Holm p",
    "permutation_p": "Perm. p",
    "permutation_holm_p": "Holm perm. p",
    "shared_windows": "Common windows",
    "unshifted_waveform_r": "Waveform r at zero lag",
    "non_cardiac": "Non-cardiac windows",
}
_TOKENS = {
    **{name: name.upper() for name in ("mae", "rmse", "mape", "macc", "snr", "sd", "chrom", "pos")},
    "fastica": "FastICA",
    "contact": "PPG",
    "saco": "SaCo",
    "rho": "ρ",
    "lowest": "minimum",
    "highest": "maximum",
}
_UNITS = {"bpm": "bpm", "db": "dB", "ms": "ms", "s": "s", "px": "px", "percent": "%"}


def format_heading(column: str) -> str:
    """Return the heading of a stored `column`: "Mean MAE (bpm)" for `mean_mae_bpm`."""
    if column in _HEADINGS:
        return _HEADINGS[column]
    if column.startswith("se_"):  # the standard error of the preceding column
        return "± SE"
    tokens = column.split("_")
    if len(tokens) > 1 and tokens[-1] in _UNITS:
        tokens[-1] = f"({_UNITS[tokens[-1]]})"
    return capitalise_text(" ".join(_TOKENS.get(token, token) for token in tokens))


def capitalise_text(text: str) -> str:
    """Convert the first letter to upper case. Unlike `str.capitalize`, keep the other letters."""
    return text[:1].upper() + text[1:]


def format_count(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
