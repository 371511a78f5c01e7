"""Train one fold, in a single process or as one of several ranks."""

import logging
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import Checkpoint as CheckpointCallback
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.environments import LightningEnvironment, TorchElasticEnvironment
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from rppg.checkpoints.checkpoint import Checkpoint
from rppg.checkpoints.pretrained import load_pretrained_weights
from rppg.config.registry import instantiate_component
from rppg.config.schema import ComponentConfig, JobConfig, JobSpec, TrainerConfig, TrainingConfig
from rppg.datamodules.base import RPPGDataModule
from rppg.datamodules.splits import Split
from rppg.datamodules.standard import get_datamodule_class
from rppg.errors import UserError
from rppg.inference.precision import disable_tf32
from rppg.jobs.devices import select_device, select_precision
from rppg.models.factory import Model, build_model
from rppg.modules.base import RPPGModule
from rppg.modules.callbacks import (
    BatchNormWarmupCallback,
    BatchSeedCallback,
    BestWeightsCallback,
    HistoryCallback,
    HistoryRow,
    ResumableEarlyStopping,
    ResumeCheckpoint,
)
from rppg.modules.checkpoint_io import AtomicCheckpointIO
from rppg.modules.factory import build_augmentation, build_loss
from rppg.preprocessing.cohort import Cohort
from rppg.results.directory import JobDirectory
from rppg.results.tables import write_csv

MAX_DEFAULT_LOADER_WORKERS = 4
DEFAULT_MODULE = ComponentConfig(name="auto")  # for a config without the `module` key
# Warnings of Lightning and torch that do not apply to a job, or that a user cannot act on.
IGNORED_WARNINGS = (
    "The `srun` command",
    "Grad strides",
    "many workers",
    "LeafSpec",
    "of `DataLoader` across ranks",
    "`list` across ranks",
    "smaller than the logging interval",
)


def validate_training(model: Model, config: JobConfig) -> None:
    """Raise if `config` cannot train `model`. This needs no data, so it can precede decoding."""
    training, rank_count = _get_training_config(config), config.trainer.rank_count
    if training.batch_size % rank_count:
        raise UserError(
            f"batch_size is {training.batch_size}; it is the total over all ranks, so it must be a "
            f"multiple of the {rank_count} ranks."
        )
    try:
        module = build_module(model, training)
        module.create_scheduler(module.create_optimizer(model.parameters()), 10)
        build_trainer(config.trainer.replace(devices=1, num_nodes=1), build_callbacks(config))
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise UserError(f"The training config is invalid: {error}") from error


def create_model(config: JobConfig) -> Model:
    """Build the model with the initial weights that `seed` determines."""
    torch.manual_seed(_get_training_config(config).seed)
    return build_model(config.model)


def train_model(
    model: Model,
    spec: JobSpec,
    cohort: Cohort,
    directory: JobDirectory,
    logger: Logger | None = None,
    on_epoch: Callable[[list[HistoryRow]], None] | None = None,
) -> None:
    """Train `model`, resuming from any last.ckpt. Rank 0 writes history.csv and model.ckpt.

    Args:
        model: the result of `create_model`.
        logger: receives what a user's module or callback passes to `self.log`.
        on_epoch: called on rank 0 with the history so far, after each epoch has been saved.
    """
    training = _get_training_config(spec)
    ancestor = load_pretrained_weights(
        model, spec.model.architecture, training.init_from, training.backbone_from
    )
    module = build_module(model, training)
    datamodule = build_datamodule(cohort, module, spec)
    history = HistoryCallback()
    best_weights = BestWeightsCallback(f"val_{training.monitor}" if training.keep_best else None)
    resume_checkpoint = ResumeCheckpoint(
        directory.resume_path, (lambda: on_epoch(history.rows)) if on_epoch else None
    )
    callbacks = [*build_callbacks(spec), history, best_weights, resume_checkpoint]
    trainer = build_trainer(spec.trainer, callbacks, logger)
    with warnings.catch_warnings(), disable_tf32(select_device(spec.trainer)):
        warnings.filterwarnings("ignore", f".*({'|'.join(IGNORED_WARNINGS)})")
        resume_path = directory.resume_path if directory.resume_path.exists() else None
        trainer.fit(module, datamodule=datamodule, ckpt_path=resume_path, weights_only=True)
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
    if trainer.is_global_zero:
        write_csv(directory.history_path, pd.DataFrame(history.rows))
        rates_bpm = datamodule.datasets["train"].rates_bpm
        checkpoint = _create_checkpoint(spec, best_weights.weights, cohort, rates_bpm, ancestor)
        checkpoint.save(directory.checkpoint_path)


def build_module(model: Model, training: TrainingConfig) -> RPPGModule:
    """Build the LightningModule that `module` names, with the other components as arguments."""
    augmentation = training.augmentation
    return instantiate_component(
        "module",
        training.module or DEFAULT_MODULE,
        model,
        loss=build_loss(training.loss, model),
        create_optimizer=partial(instantiate_component, "optimizer", training.optimizer),
        create_scheduler=partial(instantiate_component, "schedule", training.schedule),
        augmentation=build_augmentation(augmentation, model) if augmentation else None,
        monitor=training.monitor,
    )


def build_datamodule(cohort: Cohort, module: RPPGModule, spec: JobSpec) -> RPPGDataModule:
    """Build the dataset's DataModule for the model and the augmentation of `module`."""
    training, subjects = _get_training_config(spec), spec.subjects
    return get_datamodule_class(cohort.name)(
        cohort,
        module.model.input,
        Split(subjects.train, subjects.val, subjects.test),
        batch_size=training.batch_size,
        seed=training.seed,
        stride_s=training.train_stride_s,
        range_bpm=spec.data.dataset.train_range_bpm,
        extra_fraction=module.augmentation.extra_fraction if module.augmentation else 0.0,
        num_workers=_select_worker_count(spec.runtime.num_workers, spec.trainer),
    )


def build_callbacks(config: JobConfig) -> list[Callback]:
    """Build the callbacks that affect training, including those that `callbacks` names."""
    training = _get_training_config(config)
    callbacks: list[Callback] = [BatchSeedCallback(training.seed)]
    # A warm-up would overwrite pretrained statistics, and Keras, as in the CWT paper, has none.
    if not (training.init_from or config.model.architecture.arguments.get("keras_defaults")):
        callbacks.append(BatchNormWarmupCallback())
    if training.patience:
        callbacks.append(ResumableEarlyStopping(f"val_{training.monitor}", training.patience))
    if training.callbacks:
        callbacks += _instantiate_callbacks(training.callbacks)
    return callbacks


def build_trainer(
    config: TrainerConfig, callbacks: Sequence[Callback] = (), logger: Logger | None = None
) -> Trainer:
    """Build a Trainer that writes only the files that `callbacks` and `logger` write."""
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    is_distributed = config.rank_count > 1
    defaults: dict[str, Any] = {
        "enable_model_summary": False,
        "enable_progress_bar": sys.stdout.isatty(),
        # torch implements SyncBatchNorm only for CUDA.
        "sync_batchnorm": is_distributed and select_device(config).type == "cuda",
        "strategy": "ddp" if is_distributed else "auto",
    }
    arguments: dict[str, Any] = (
        defaults | config.to_mapping() | {"precision": select_precision(config)}
    )
    # Without an explicit environment, Lightning detects Slurm or reruns the command in each rank.
    environment = TorchElasticEnvironment() if is_distributed else LightningEnvironment()
    with warnings.catch_warnings(action="ignore"):
        return Trainer(
            **arguments,
            callbacks=list(callbacks),
            logger=logger or False,
            plugins=[environment, AtomicCheckpointIO()],
            enable_checkpointing=any(isinstance(item, CheckpointCallback) for item in callbacks),
            use_distributed_sampler=False,  # the DataModule shards its batches
            num_sanity_val_steps=0,
        )


def _get_training_config(config: JobConfig) -> TrainingConfig:
    if config.training is None:
        raise ValueError(f"The config of model={config.model.name} has no training section.")
    return config.training


def _instantiate_callbacks(config: ComponentConfig) -> list[Callback]:
    result = instantiate_component("callbacks", config)
    callbacks = result if isinstance(result, list) else [result]
    if not all(isinstance(callback, Callback) for callback in callbacks):
        raise UserError(
            f"The `_target_` of callbacks={config.name} returned {result!r}; it must return a "
            "pytorch_lightning.Callback or a list of them."
        )
    return callbacks


def _select_worker_count(num_workers: int | None, trainer: TrainerConfig) -> int:
    """Resolve `num_workers=null`. On a CPU, workers would only take cores from the model."""
    if num_workers is not None:
        return num_workers
    if select_device(trainer).type == "cpu":
        return 0
    cores_per_rank = (os.process_cpu_count() or 1) * trainer.num_nodes // trainer.rank_count
    return min(max(cores_per_rank - 1, 1), MAX_DEFAULT_LOADER_WORKERS)


def _create_checkpoint(
    spec: JobSpec,
    weights: dict[str, torch.Tensor],
    cohort: Cohort,
    rates_bpm: np.ndarray,
    ancestor: Checkpoint | None,
) -> Checkpoint:
    """Return the trained checkpoint.

    `rates_bpm` are the training samples' reference heart rates. `ancestor` is the checkpoint of
    `init_from`.
    """
    config = spec.to_mapping()
    config["trainer"] |= {"precision": select_precision(spec.trainer)}  # resolves `auto`
    fingerprints = cohort.serialise_fingerprints(spec.subjects.train + spec.subjects.val)
    return Checkpoint(
        config,
        weights,
        cohort.subject_namespace,
        fingerprints=[*ancestor.fingerprints, *fingerprints] if ancestor else fingerprints,
        training_rates_bpm=np.quantile(rates_bpm, [0, 0.5, 1]).tolist() if len(rates_bpm) else [],
        ancestor_subjects=ancestor.training_subjects if ancestor else [],
    )
