"""The content of a W&B run. wandb and Matplotlib are imported on first use, as both are slow."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from rppg.config.mapping import flatten_config
from rppg.evaluation.metrics import select_scored_windows
from rppg.evaluation.protocols import compute_protocol_group_metrics
from rppg.results.directory import OutputDirectory
from rppg.results.job import JobResult, PooledResult
from rppg.results.tables import read_csv


@dataclass
class RunWriter:
    """Logs stored results to `run`, an open `wandb.Run`."""

    run: Any
    logged_epoch_count: int = 0

    def log_history(self, history: list[dict[str, float]]) -> None:
        """Log the rows of `history`, one per epoch, that the run does not have yet."""
        for row in history[self.logged_epoch_count :]:
            self.run.log(row)
            self.logged_epoch_count += 1

    def log_result(self, result: JobResult | PooledResult) -> None:
        """Log the metrics, the errors by subject and condition, and the estimates over time."""
        if isinstance(result, JobResult):
            self.log_history(result.history.to_dict("records"))
            self.run.summary.update({f"cost/{key}": value for key, value in result.cost.items()})
        self.run.summary.update(
            {
                key.replace(".", "/"): value
                for key, value in flatten_config(result.metrics).items()
                if isinstance(value, int | float)
            }
        )
        if len(rows := select_scored_windows(result.windows)):
            published = result.config["protocol"]["published"]
            mean_over = published["mean_over"] if published else None
            tables = {
                f"by_{column}": _convert_table(
                    compute_protocol_group_metrics(rows, column, mean_over).reset_index()
                )
                for column in ("subject", "condition")
            }
            self.run.log(tables | {"timeline": _render_timeline(result.windows, rows)})

    def log_report(self, path: Path) -> None:
        """Log the page, summary, tables and figures of the report in the directory `path`."""
        import wandb

        directory = OutputDirectory(path)
        self.run.summary["verdict"] = directory.summary_path.read_text(encoding="utf-8")
        media = {
            f"tables/{table_path.stem}": _convert_table(read_csv(table_path))
            for table_path in sorted(directory.tables_directory.glob("*.csv"))
        }
        for figure_path in sorted(directory.figures_directory.glob("*.png")):
            media[f"figures/{figure_path.stem}"] = wandb.Image(str(figure_path))
        page = directory.report_path.read_text(encoding="utf-8")
        self.run.log(media | {"report": wandb.Html(page, inject=False)})


def _convert_table(table: pd.DataFrame) -> Any:
    """Return `table` as a `wandb.Table`, with None for missing values."""
    import wandb

    cells = table.astype(object).where(table.notna(), None)
    return wandb.Table(dataframe=cells, allow_mixed_types=True)


def _render_timeline(windows: pd.DataFrame, rows: pd.DataFrame) -> Any:
    """Return a `wandb.Image` of the estimated and reference heart rate over time."""
    import wandb
    from PIL import Image

    from rppg.report.sections.examples import (
        MAX_PLOTTED_RECORDINGS,
        plot_timelines,
        select_recordings,
    )
    from rppg.report.style import use_plot_style

    with use_plot_style():
        recordings = select_recordings(rows, MAX_PLOTTED_RECORDINGS)
        plot_timelines({"estimate": windows}, recordings).savefig(png := io.BytesIO())
    return wandb.Image(Image.open(png))
