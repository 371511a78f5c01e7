import numpy as np
import pandas as pd

from rppg.report.items import ReportItem
from rppg.report.rendering import format_latex_table


def test_a_latex_table_has_escaped_headings_above_its_rows():
    table = pd.DataFrame(
        {"variant": ["pos_fft"], "mae_bpm": [2.0], "se_mae_bpm": [np.nan], "spearman_rho": [0.5]}
    )
    assert format_latex_table(ReportItem("key", "Title", table=table)).splitlines() == [
        r"\begin{tabular}{lrrr}",
        r"\toprule",
        r"Variant & MAE (bpm) & ± SE & Spearman $\rho$ \\",
        r"\midrule",
        r"pos\_fft & 2.00 & – & 0.500 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]
