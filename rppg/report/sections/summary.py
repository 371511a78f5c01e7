"""The summary of a comparison: the best variant, its improvement and the significance."""

from itertools import combinations, product
from typing import Any

import pandas as pd

from rppg.evaluation.metrics import BASELINE_COLUMNS, compute_subject_mae
from rppg.evaluation.paired import ALPHA, compare_variants, is_significant_improvement
from rppg.report.comparison import Comparison

MAX_FULLY_PAIRED_VARIANTS = 12
MAX_SUMMARISED_RUNNERS_UP = 3
MIN_TESTABLE_SUBJECTS = 6  # with fewer, a two-sided Wilcoxon test cannot reach p < 0.05


def compare_pairs(comparison: Comparison) -> pd.DataFrame:
    """Test the variants against each other and, as a second family, against the baselines.

    The best variant is selected on the same data, so Holm's correction covers every pair. Variants
    ranked below `MAX_FULLY_PAIRED_VARIANTS` are tested against the best variant only.
    """
    top_variants = comparison.ranked_variants[:MAX_FULLY_PAIRED_VARIANTS]
    remaining_variants = comparison.ranked_variants[MAX_FULLY_PAIRED_VARIANTS:]
    families = (
        [*combinations(top_variants, 2), *product(top_variants[:1], remaining_variants)],
        product(top_variants, comparison.baselines),
    )
    tables = [compare_variants(comparison.rows, pairs) for pairs in families]
    return pd.concat(tables, ignore_index=True)


def summarise_comparison(comparison: Comparison, paired_tests: pd.DataFrame) -> list[str]:
    """Return a headline, then one sentence per runner-up and baseline.

    Args:
        paired_tests: the result of `compare_pairs`.
    """
    if not comparison.ranked_variants:
        return ["No window could be scored.", "The table of window counts gives the reasons."]
    maes_bpm = {name: compute_subject_mae(rows).mean() for name, rows in comparison.rows.items()}
    best, *runners_up = comparison.ranked_variants
    tests = {test.against: test for test in paired_tests.itertuples() if test.variant == best}

    mae = f"a per-subject MAE of {maes_bpm[best]:.2f} bpm"
    if not runners_up:
        headline = f"{best} has {mae}."
    elif all(is_significant_improvement(tests[variant]) for variant in runners_up):
        headline = f"{best} significantly outperforms every other variant, with {mae}."
    else:
        headline = (
            f"{best} ranks first, with {mae}, but does not significantly outperform every other "
            "variant."
        )
    if better := [name for name in comparison.baselines if maes_bpm[name] < maes_bpm[best]]:
        headline += f" The MAE is lower for {' and '.join(map(_describe_baseline, better))}."

    descriptions = {variant: variant for variant in runners_up[:MAX_SUMMARISED_RUNNERS_UP]}
    descriptions |= {baseline: _describe_baseline(baseline) for baseline in comparison.baselines}
    sentences = [
        f"Compared with {description} ({maes_bpm[name]:.2f} bpm): {_describe_test(tests[name])}."
        for name, description in descriptions.items()
    ]
    if (coverage := comparison.compute_coverage(best)) < 0.995:  # not rounded to 100 %
        sentences.append(f"{best} gave an estimate for {100 * coverage:.0f} % of scored windows.")
    return [headline, *sentences]


def _describe_baseline(name: str) -> str:
    return "the constant baseline" if name == BASELINE_COLUMNS["constant_bpm"] else f"the {name}"


def _describe_test(test: Any) -> str:
    """Describe one row of `compare_pairs`."""
    if test.people < 2:
        return "not tested, because a paired test needs at least 2 subjects"
    if not test.wins + test.losses:
        return "the same MAE for every subject"
    if test.wilcoxon_holm_p < ALPHA:
        conclusion = "significantly better" if test.rank_biserial > 0 else "significantly worse"
    elif test.people < MIN_TESTABLE_SUBJECTS:
        conclusion = f"not significant (the test needs at least {MIN_TESTABLE_SUBJECTS} subjects)"
    else:
        conclusion = "not significant"
    return (
        f"lower MAE for {test.wins} of {test.people} subjects, with a median improvement of "
        f"{test.median_gain_bpm:.2f} bpm (95 % confidence interval {test.low_bpm:.2f} to "
        f"{test.high_bpm:.2f}; Holm-corrected p = {test.wilcoxon_holm_p:.2g}); {conclusion}"
    )
