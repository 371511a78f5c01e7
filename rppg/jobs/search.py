"""Hyperparameter search with Optuna, which minimises the MAE on one fold's validation subjects."""

import logging
from collections.abc import Callable
from typing import Any

import optuna
import pandas as pd
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from rppg.config.commands import SearchConfig
from rppg.config.mapping import ConfigMapping, flatten_config
from rppg.config.schema import JobSpec
from rppg.errors import UserError
from rppg.files import compute_digest
from rppg.jobs.sweep import Sweep
from rppg.results.tables import write_csv

logger = logging.getLogger(__name__)


def run_search(
    sweep: Sweep, config: SearchConfig, plan_trial: Callable[[dict[str, Any]], JobSpec]
) -> None:
    """Run `config.trials` jobs in `sweep`, `config.parallel` at a time, and write their table.

    The sampler is seeded and finished jobs are reused, so a repeated command replays the search.

    Args:
        plan_trial: returns the job for a trial's values, which are given by dotted config key.
    """
    distributions = parse_search_space(config.space)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=config.seed))
    rows = []
    for first_index in range(0, config.trials, config.parallel):
        trial_count = min(config.parallel, config.trials - first_index)
        trials = [study.ask(distributions) for _ in range(trial_count)]
        jobs = sweep.run([plan_trial(trial.params) for trial in trials])
        for trial, job in zip(trials, jobs, strict=True):
            mae_bpm = job.metrics["mae_bpm"] if job.is_finished else None
            study.tell(trial, mae_bpm, optuna.trial.TrialState.FAIL if mae_bpm is None else None)
            rows.append(
                {
                    "trial": trial.number,
                    **trial.params,
                    "val_mae_bpm": mae_bpm,
                    "job": job.path.name,
                }
            )
    trials_path = sweep.directory.get_trials_path(sweep.name, compute_digest(rows))
    with sweep.directory.lock():
        write_csv(trials_path, pd.DataFrame(rows))
    logger.info("Trials: %s", trials_path)
    if any(row["val_mae_bpm"] is not None for row in rows):
        overrides = " ".join(f"{key}={value}" for key, value in study.best_params.items())
        logger.info("Lowest validation MAE, %.2f bpm: %s", study.best_value, overrides)
        logger.info("The trials were not tested for significance. For that, sweep with fold=all.")


def parse_search_space(space: ConfigMapping) -> dict[str, BaseDistribution]:
    """Return a distribution for each dotted key of `space`.

    `key: [a, b, c]` is categorical. `key: {low: …, high: …, log: …}` is a range, of integers if
    both bounds are integers. `key: null` is not searched.
    """
    distributions: dict[str, BaseDistribution] = {}
    range_arguments: dict[str, dict[str, Any]] = {}
    for dotted_key, value in flatten_config(space).items():
        if isinstance(value, list):
            distributions[dotted_key] = CategoricalDistribution(value)
        elif value is not None:
            key, _, argument = dotted_key.rpartition(".")
            range_arguments.setdefault(key, {})[argument] = value
    for key, arguments in range_arguments.items():
        is_integer = all(isinstance(arguments.get(bound), int) for bound in ("low", "high"))
        try:
            distributions[key] = (IntDistribution if is_integer else FloatDistribution)(**arguments)
        except (TypeError, ValueError) as error:
            raise UserError(
                f"search.space.{key} is {arguments}; expected a list, or low and high: {error}"
            ) from error
    if not distributions:
        raise UserError(
            "search.space has no key to search. Add one, such as 'search.space.batch_size=[8,16]', "
            "or remove the overrides that fix its keys."
        )
    return distributions
