"""Grouping results that are comparable: same test labels, protocol and scoring revision."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from rppg.config.schema import JobSpec, ProtocolConfig
from rppg.dsp.projections import PAPER_BAND_BPM
from rppg.errors import UserError
from rppg.evaluation.metrics import BASELINE_COLUMNS, compute_subject_mae, select_scored_windows
from rppg.files import compute_digest
from rppg.report.revisions import append_revision
from rppg.report.terms import format_count
from rppg.report.variant_names import name_variants
from rppg.results.job import JobResult, PooledResult

# The model whose estimates every job stores in the column `baseline_bpm`.
BASELINE_MODEL = {"name": "pos_fft", "projection": "pos", "band_bpm": list(PAPER_BAND_BPM)}


@dataclass(frozen=True)
class Comparison:
    """Variants that can be ranked together.

    Attributes:
        variants: one result per seed, by variant name.
        subjects: the subjects that are scored: those for which every variant has results.
    """

    variants: dict[str, list[PooledResult]]
    subjects: list[str]

    @property
    def protocol(self) -> ProtocolConfig:
        return self._first_spec.data.protocol

    @property
    def mean_over(self) -> str | None:
        """A published protocol's unit of averaging; None for the other protocols."""
        return self.protocol.published.mean_over if self.protocol.published else None

    @property
    def is_clip_level(self) -> bool:
        return self.protocol.published is not None and self.protocol.published.unit == "clip"

    @property
    def revision(self) -> int:
        return self._first_spec.provenance.revision

    @property
    def dataset_name(self) -> str:
        """The name of the scored dataset, with its scenario if it has one."""
        dataset = self._first_spec.scored_dataset
        return " ".join(filter(None, [dataset.name, dataset.arguments.get("scenario")]))

    @property
    def title(self) -> str:
        specs = [self.get_spec(variant) for variant in self.variants]
        training_datasets = {spec.data.dataset.name for spec in specs if spec.training}
        datasets = self.dataset_name
        if len(training_datasets) == 1 and any(spec.scoring.test_dataset for spec in specs):
            datasets += f", trained on {training_datasets.pop()}"
        noun = "validation subject" if specs[0].scoring.score == "val" else "subject"
        subjects = format_count(len(self.subjects), noun)
        title = f"{datasets}: {subjects}, {self.protocol.name} protocol"
        return append_revision(title, self.revision)

    @cached_property
    def windows(self) -> dict[str, pd.DataFrame]:
        """The windows of each variant, in order of MAE, and then of each baseline.

        A table covers all seeds, and has a `seed` column.
        """
        tables = {}
        for variant, results in self.variants.items():
            table = pd.concat(result.windows.assign(seed=result.seed or 0) for result in results)
            tables[variant] = table[table.subject.isin(self.subjects)].reset_index(drop=True)
        maes_bpm = pd.Series(
            {
                variant: compute_subject_mae(select_scored_windows(table)).mean()
                for variant, table in tables.items()
            }
        )
        tables = {
            name: tables[name] for name in map(str, maes_bpm.sort_values(kind="stable").index)
        }
        best_windows = next(iter(tables.values()))
        includes_baseline_model = any(
            self.get_spec(variant).model.architecture.to_mapping() == BASELINE_MODEL
            for variant in self.variants
        )
        for column, baseline in BASELINE_COLUMNS.items():
            is_duplicate = includes_baseline_model and column == "baseline_bpm"
            if best_windows[column].notna().any() and not is_duplicate:
                tables[baseline] = best_windows.assign(hr_bpm=best_windows[column])
        return tables

    @cached_property
    def rows(self) -> dict[str, pd.DataFrame]:
        """The scored rows of `windows`. A variant or baseline that has none is omitted."""
        tables = {name: select_scored_windows(table) for name, table in self.windows.items()}
        return {name: rows for name, rows in tables.items() if len(rows)}

    @property
    def ranked_variants(self) -> list[str]:
        return [name for name in self.rows if name in self.variants]

    @property
    def baselines(self) -> list[str]:
        return [name for name in self.rows if name not in self.variants]

    @property
    def analysed_variant(self) -> str:
        """The variant whose errors are analysed: the best trained one, otherwise the best one."""
        trained_variants = (
            variant
            for variant in self.ranked_variants
            if self.list_jobs(variant)[0].cost["parameters"]
        )
        return next(trained_variants, self.ranked_variants[0])

    @cached_property
    def conditions(self) -> list[str]:
        """The conditions in the dataset's order, as given by the subject that has the most."""
        rows = self.rows[self.analysed_variant]
        subject = rows.groupby("subject").condition.nunique().idxmax()
        return list(dict.fromkeys([*rows.condition[rows.subject == subject], *rows.condition]))

    def get_spec(self, variant: str) -> JobSpec:
        """Return the spec of the variant's first job."""
        return self.variants[variant][0].folds[0].spec

    def list_jobs(self, variant: str) -> list[JobResult]:
        """Return the variant's finished jobs, of all seeds and folds."""
        return [job for result in self.variants[variant] for job in result.folds]

    def find_variants_with(self, column: str) -> list[str]:
        """Return the ranked variants whose windows have `column`."""
        return [variant for variant in self.ranked_variants if column in self.rows[variant]]

    def compute_coverage(self, name: str) -> float:
        """Return the fraction of scored windows in which a variant or baseline has an estimate."""
        return len(self.rows[name]) / (self.windows[name].unscored == "").sum()

    def build_table(
        self, compute: Callable[[pd.DataFrame], Any], names: Iterable[str] | None = None
    ) -> pd.DataFrame:
        """Concatenate the results of `compute(rows)`, with the names in a `variant` column.

        Args:
            compute: returns a table, or a dict for a single row.
            names: the variants and baselines to include; all of them if None or empty.
        """
        results = {name: compute(self.rows[name]) for name in names or self.rows}
        if all(isinstance(result, dict) for result in results.values()):
            return pd.DataFrame([{"variant": name, **result} for name, result in results.items()])
        return pd.concat(results, names=["variant"]).reset_index()

    def get_example(self, variant: str) -> ExampleSeed:
        """Return the results of the variant's lowest seed, for figures. Tables use all seeds."""
        rows, results = self.rows[variant], self.variants[variant]
        seed = rows.seed.min()
        return ExampleSeed(
            label=f"{variant} (seed {seed})" if len(results) > 1 else variant,
            rows=rows[rows.seed == seed],
            result=next(result for result in results if (result.seed or 0) == seed),
        )

    @property
    def _first_spec(self) -> JobSpec:
        return self.get_spec(next(iter(self.variants)))


@dataclass(frozen=True)
class ExampleSeed:
    """The one seed of a variant that figures of single recordings show.

    Attributes:
        label: the variant's name, with the seed if the variant has several.
    """

    label: str
    rows: pd.DataFrame
    result: PooledResult

    def read_predictions(self, recording: str) -> dict[str, Any]:
        return self.result.find_fold(recording).read_predictions(recording)


def create_comparisons(
    results: list[PooledResult], exclude: Sequence[str] = ()
) -> list[Comparison]:
    """Group `results` into comparisons, without the subjects in `exclude`; most subjects first."""
    all_subjects = {subject for result in results for subject in result.windows.subject}
    if unknown_subjects := sorted(set(exclude) - all_subjects):
        raise UserError(
            f"exclude contains {unknown_subjects}, but the results have no such subjects. "
            f"Choose from {sorted(all_subjects)}."
        )
    groups: dict[str, list[PooledResult]] = {}
    for result in sorted(results, key=lambda result: result.seed or 0):
        groups.setdefault(_compute_comparison_key(result), []).append(result)
    comparisons = [_create_comparison(group, exclude) for group in groups.values()]
    return sorted(comparisons, key=lambda comparison: -len(comparison.subjects))


def _compute_comparison_key(result: PooledResult) -> str:
    spec, jobs = result.folds[0].spec, result.folds + result.unfinished_folds
    # The planned subjects are part of the key, so that a variant that was run on one fold does not
    # reduce the subjects of variants that were run on all folds.
    planned_subjects = sorted(subject for job in jobs for subject in job.spec.scored_subjects)
    return compute_digest(
        spec.job.test_labels,
        spec.data.protocol.to_mapping(),
        spec.scoring.score,
        spec.provenance.revision,
        planned_subjects,
    )


def _create_comparison(results: list[PooledResult], exclude: Sequence[str]) -> Comparison:
    names = name_variants({result.variant_id: result.config for result in results})
    variants: dict[str, list[PooledResult]] = {}
    for result in results:
        variants.setdefault(names[result.variant_id], []).append(result)
    common_subjects = set.intersection(*(set(result.windows.subject) for result in results))
    return Comparison(dict(sorted(variants.items())), sorted(common_subjects - set(exclude)))
