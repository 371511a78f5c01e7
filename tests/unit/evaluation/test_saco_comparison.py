import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rppg.evaluation.paired import compare_saco


def test_methods_are_paired_by_subject_on_shared_clips():
    rng = np.random.default_rng(0)
    saco = {method: rng.uniform(-1, 1, (8, 3)) for method in ("raw", "flow")}  # (subjects, clips)
    saco["flow"][0, 0] = np.nan
    scores = pd.DataFrame(
        {"subject": f"s{subject}", "recording": f"r{subject}", "clip": clip, "method": method}
        | {"saco": saco[method][subject, clip], "dataset": "pure", "explanation": "e"}
        for subject, clip in np.ndindex(8, 3)
        for method in saco
    )
    (comparison,) = compare_saco(scores).itertuples()
    gains = np.nanmean(saco[comparison.method] - saco[comparison.against], axis=1)
    assert comparison.people == 8
    assert comparison.median_gain == pytest.approx(np.median(gains))
    assert comparison.wilcoxon_p == pytest.approx(stats.wilcoxon(gains).pvalue)
