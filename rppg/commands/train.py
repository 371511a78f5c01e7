"""Train and test one fold or a whole sweep, and write the report.

examples:
  python train.py                                  one fold of synthetic video
  python train.py dataset=pure dataset.root=DIR readout=soft_argmax fold=3
  python train.py dataset=manifest dataset.root=manifest.csv fold=all
  python train.py dataset=pure test_dataset=ubfc data_dir=DIR
  python train.py -m dataset=ubfc dataset.root=DIR readout=gap,soft_argmax seed=42,43 fold=all
  python train.py sweep=readouts experiment=cwt_paper dataset=pure dataset.root=DIR
  python train.py sweep=readouts hydra/launcher=joblib hydra.launcher.n_jobs=4
  python train.py model=physnet dataset=ubfc dataset.root=DIR init_from=FILE     fine-tune
  python train.py package=mylab model=mine                         a model from your package
  python train.py search=cwt search.trials=20 dataset=pure dataset.root=DIR

Results are written to output=DIR, and preprocessed video to cache=DIR. Running the same command
again resumes it. The options of each config group are the files in conf/<group>/.
"""

import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from rppg.commands.applicability import check_overrides_apply, find_unused_training_keys
from rppg.commands.composition import compose_config, list_group_options, print_config_and_exit
from rppg.commands.main import CommandLine, run_command
from rppg.commands.overrides import (
    Override,
    expand_sweep,
    parse_override,
    parse_overrides,
    read_sweep_file,
)
from rppg.config.base import Role
from rppg.config.commands import SearchConfig, TrainConfig
from rppg.config.mapping import ConfigMapping, flatten_config, is_key_under
from rppg.config.schema import JobConfig, JobSpec, RuntimeConfig
from rppg.errors import UserError
from rppg.jobs.output_validation import DEFAULT_OUTPUT_ROOT, validate_job_directories

if TYPE_CHECKING:
    from rppg.preprocessing.cache import Cache


def main(argv: Sequence[str] | None = None) -> None:
    run_command(run_training, __doc__, argv, supports_multirun=True)


def run_training(command_line: CommandLine) -> None:
    arguments, launcher_overrides, sweep_name = _partition_arguments(command_line.arguments)
    is_sweep = bool(sweep_name) or command_line.is_multirun
    combinations = _expand_arguments(arguments, sweep_name)
    mappings = [compose_config("train", combination) for combination in combinations]
    if not is_sweep:
        parse_overrides(arguments)  # raises if a key has several values
    if command_line.prints_config:
        print_config_and_exit(mappings)
    configs = [JobConfig.from_mapping(mapping) for mapping in mappings]
    searches = [TrainConfig.from_mapping(mapping).search for mapping in mappings]
    has_all_folds = configs[0].data.fold == "all"
    if any(searches) and (len(configs) > 1 or has_all_folds):
        raise UserError("A search runs on one fold of one variant. Omit the sweep and fold=all.")
    _check_runtime_shared(configs)

    from rppg.jobs.planning import plan_folds
    from rppg.jobs.sweep import create_sweep
    from rppg.preprocessing.cache import Cache

    cache = Cache(configs[0].runtime.cache, configs[0].runtime.workers)
    validate_job_directories(configs, cache.directory)
    overrides = [override for argument in arguments for override in parse_override(argument)]
    check_overrides_apply(overrides, configs, find_unused_training_keys)
    open_sweep = partial(
        create_sweep,
        default_output_root=DEFAULT_OUTPUT_ROOT,
        launcher_overrides=launcher_overrides,
        cache=cache,
    )
    if search := searches[0]:
        try:
            from rppg.jobs.search import run_search
        except ModuleNotFoundError as error:
            raise UserError("A search needs the sweeps extra: pip install '.[sweeps]'") from error

        sweep = open_sweep(f"search-{search.name}", configs[0], is_single_job=False)
        plan_trial = partial(_plan_trial, combinations[0], cache)
        run_search(sweep, restrict_search_space(search, overrides), plan_trial)
    else:
        specs = [spec for config in configs for spec in plan_folds(config, cache)]
        name = sweep_name or ("multirun" if is_sweep else configs[0].model.name)
        sweep = open_sweep(name, specs[0], is_single_job=not (is_sweep or has_all_folds))
        sweep.run(specs)
    sweep.write_results()


def restrict_search_space(search: SearchConfig, overrides: Sequence[Override]) -> SearchConfig:
    """Remove each overridden key from the search space, because a trial would replace its value."""
    space = flatten_config(search.space)
    space_keys = [override.key for override in overrides if override.key.startswith("search.space")]
    for override in overrides:
        if (override.key, override.value) == ("score", "test"):
            raise UserError("score=test has no effect: a search scores the validation split.")
        if list_group_options(override.key):
            continue  # selects an option, whose keys are still searched
        for key in [key for key in space if is_key_under(key, [override.key])]:
            if is_key_under(f"search.space.{key}", space_keys):
                raise UserError(f"{override.key} is both set and in search.space. Omit one.")
            del space[key]
    return search.replace(space=space)


def parse_launcher_override(argument: str) -> str:
    """Return a `hydra…` argument in the form that the launcher takes, or raise for any other."""
    key = argument.lstrip("+~").partition("=")[0]
    if re.match(r"hydra\.(launcher\.additional_parameters|job\.env_set)\b", key):
        return argument
    if key == "hydra/launcher" or key.startswith("hydra.launcher."):
        return argument.lstrip("+")  # so that Hydra rejects a key that the launcher lacks
    if re.match(r"hydra\.(run|sweep)\.", key):
        raise UserError(f"{key} has no effect. Set the output directory with output=DIR.")
    raise UserError(
        f"{key} has no effect: Hydra only launches jobs, through hydra/launcher=NAME and "
        "hydra.launcher.KEY=VALUE. Sweep with -m key=a,b or sweep=NAME, and search with "
        "search=NAME."
    )


def _partition_arguments(arguments: Sequence[str]) -> tuple[list[str], list[str], str | None]:
    """Return the config arguments, the launcher's overrides, and the value of `sweep`."""
    config_arguments, launcher_overrides, sweep_name = [], [], None
    for argument in arguments:
        if re.match(r"[+~]*hydra[./]", argument):
            launcher_overrides.append(parse_launcher_override(argument))
        elif re.match(r"\+?sweep=", argument):
            sweep_name = argument.partition("=")[2]
        else:
            config_arguments.append(argument)
    return config_arguments, launcher_overrides, sweep_name


def _expand_arguments(arguments: Sequence[str], sweep_name: str | None) -> list[list[Override]]:
    """Return the overrides of each variant. `arguments` take precedence over the sweep file."""
    entries = [[]] if sweep_name is None else read_sweep_file(sweep_name)
    return [combination for entry in entries for combination in expand_sweep([*entry, *arguments])]


def _check_runtime_shared(configs: Sequence[JobConfig]) -> None:
    """Raise if a key that applies to the sweep as a whole differs between its variants."""
    per_job_keys = RuntimeConfig.get_keys(Role.TRAIN_ONLY)
    for key in sorted(RuntimeConfig.model_fields.keys() - per_job_keys):
        if any(
            getattr(other.runtime, key) != getattr(configs[0].runtime, key) for other in configs
        ):
            raise UserError(f"{key} differs between the jobs of the sweep. Pass one value.")


def _plan_trial(overrides: Sequence[Override], cache: Cache, values: ConfigMapping) -> JobSpec:
    """Return the job of one search trial, which scores the validation split."""
    from rppg.jobs.planning import plan_folds

    trial_overrides = [Override(key, value) for key, value in (values | {"score": "val"}).items()]
    config = JobConfig.from_mapping(compose_config("train", [*overrides, *trial_overrides]))
    return plan_folds(config, cache)[0]
