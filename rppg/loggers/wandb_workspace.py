"""The saved W&B views that rppg-dashboard creates."""

from typing import Any

import wandb_workspaces.reports.v2 as panels
import wandb_workspaces.workspaces as workspaces

# The W&B keys that the panels show.
ERROR_METRICS = ("person_mae_bpm", "mae_bpm", "rmse_bpm", "within_5_bpm", "pearson_r")
BASELINE_METRICS = ("mae_bpm", "baseline_mae_bpm", "constant_mae_bpm")
CURVE_METRICS = ("train_loss", "val_loss", "val_mae_bpm", "lr")
TABLE_KEYS = ("overall", "paired")
FIGURE_KEYS = ("people", "timeline", "agreement", "reference", "quality", "training")


def build_workspaces(entity: str, project: str) -> list[workspaces.Workspace]:
    """Return one unsaved view each for the runs of kind `pooled`, `job` and `summary`."""

    def build_workspace(
        name: str, kind: str, group_keys: list[str], section_panels: dict[str, list[Any]]
    ) -> workspaces.Workspace:
        runset_settings = workspaces.RunsetSettings(
            filters=f"Config('kind') = '{kind}'",
            groupby=[workspaces.Config(key) for key in group_keys],
        )
        sections = [
            workspaces.Section(name=title, panels=section_panels[title], is_open=True)
            for title in section_panels
        ]
        return workspaces.Workspace(
            entity, project, name=name, sections=sections, runset_settings=runset_settings
        )

    bars = [panels.BarPlot(title=metric, metrics=[metric]) for metric in ERROR_METRICS]
    baselines = panels.BarPlot(title="Comparison with baselines", metrics=list(BASELINE_METRICS))
    curves = [panels.LinePlot(title=metric, x="epoch", y=[metric]) for metric in CURVE_METRICS]
    timeline = panels.MediaBrowser(media_keys=["timeline"])
    subject_table = panels.WeavePanelSummaryTable(table_name="by_subject")
    tables = [panels.WeavePanelSummaryTable(table_name=f"tables/{key}") for key in TABLE_KEYS]
    figures = [panels.MediaBrowser(media_keys=[f"figures/{key}"]) for key in FIGURE_KEYS]
    report = panels.MediaBrowser(media_keys=["report"])
    return [
        build_workspace(
            "rppg-lab variants",
            "pooled",
            ["revision", "protocol.name", "sweep", "variant"],
            {"Heart rate error": [*bars, baselines], "Subjects": [subject_table, timeline]},
        ),
        build_workspace(
            "rppg-lab jobs",
            "job",
            ["revision", "sweep"],
            {"Training": curves, "Test": [*bars[:2], timeline]},
        ),
        build_workspace(
            "rppg-lab sweeps", "summary", [], {"Results": [report, *tables], "Figures": figures}
        ),
    ]
