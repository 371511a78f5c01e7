"""The typed config of a job, and which fields enter which id.

A job has three ids. The job id covers everything that can change the result. The variant id omits
the fold and the seed, so that replicates are pooled. The training id omits the scoring section, so
that jobs with equal weights train once.

Defaults for new jobs are in conf/. A default here is the meaning of an absent key, which older
files and jobs that do not train rely on.
"""

from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PlainSerializer,
    PositiveFloat,
    PositiveInt,
    Strict,
)

from rppg.config.base import ConfigError, ConfigModel, OptionalPath, Role, Section


def _convert_integral_float(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


Interval = Annotated[list[float], Field(min_length=2, max_length=2)]
Precision = Literal["auto", "32-true", "bf16-mixed", "16-mixed"]
# Version 0.1.0 accepted and stored these spellings: 1 for true, and 1e4 for 10000.
Flag = Annotated[bool, Strict(False)]
Count = Annotated[int, BeforeValidator(_convert_integral_float)]
Track = Flag | Literal["causal"]
# The command line parses a label such as `logger.group=2027` as a number.
Label = Annotated[
    str, BeforeValidator(lambda value: str(value) if isinstance(value, int | float) else value)
]
WeightsPath = Annotated[OptionalPath, Role.WEIGHTS, Role.NO_ID]


class ComponentConfig(ConfigModel):
    """An option of a config group. Every undeclared key is an argument of its `_target_`."""

    model_config = ConfigDict(extra="allow")

    name: str = Field(description="The name of the option's file in its config group.")

    @property
    def arguments(self) -> dict[str, Any]:
        """The keyword arguments of the `_target_`."""
        return {key: value for key, value in self.to_mapping().items() if key != "name"}


class DatasetConfig(ComponentConfig):
    """The keys that all datasets have. Every undeclared key is an argument of the reader."""

    root: Annotated[OptionalPath, Role.NO_ID, Role.UNNAMED] = Field(
        default=None, description="The dataset's directory, or its manifest file."
    )
    people: str | int | float | bool | None = Field(
        default=None,
        description="A namespace for the subject names. Equal names in datasets with different "
        "values are different subjects. Never inherited from a checkpoint.",
    )
    exclude: Annotated[list[str], Role.NAMES] = Field(
        default=[], description="Subjects or recordings to exclude."
    )
    min_face_share: float = Field(
        default=0.0,
        description="Exclude recordings with a face in less than this fraction of the frames.",
    )
    max_reference_sd_bpm: float | None = Field(
        default=None,
        description="Exclude subjects whose reference heart rate has a larger standard deviation.",
    )
    train_range_bpm: Interval | None = Field(
        default=None,
        description="Train and validate only on windows with a reference in [low, high].",
    )

    @property
    def arguments(self) -> dict[str, Any]:
        """The reader's own keyword arguments."""
        return dict(self.model_extra or {})


class SplitConfig(ComponentConfig):
    """An option of conf/split. Only `split=fixed` takes the lists of subjects."""

    test: Annotated[list[str] | None, Role.NAMES] = Field(
        default=None, description="For split=fixed: the test subjects."
    )
    val: Annotated[list[str] | None, Role.NAMES] = Field(
        default=None,
        description="For split=fixed: the validation subjects. null selects the subject with the "
        "median heart rate, and [] selects none.",
    )
    train: Annotated[list[str] | None, Role.NAMES] = Field(
        default=None, description="For split=fixed: the training subjects. null selects all others."
    )


class PublishedProtocolConfig(ConfigModel):
    """How a paper's protocol computes heart rates and metrics from waveforms."""

    unit: Literal["recording", "clip", "joined"] = Field(
        description="What one window is: a recording, a clip, or 60 s of a subject's joined clips."
    )
    detrend: Literal["smooth", "line"] = Field(
        description="The trend to remove: a smoothness-priors trend, or a straight line."
    )
    band_hz: Interval = Field(description="The pass band of the Butterworth filter.")
    order: int = Field(description="The order of the Butterworth filter.")
    estimator: Literal["fft", "welch", "peaks"] = Field(
        description="How the heart rate is computed from the filtered waveform."
    )
    n_fft: Count | None = Field(description="The FFT length for welch. null selects the default.")
    snr_band_hz: Interval = Field(description="The band in which the SNR is computed.")
    snr_factor: int | float = Field(
        description="The SNR is this factor times the log10 of the power ratio."
    )
    mean_over: Literal["windows", "people", "folds"] = Field(
        description="Whether windows, subjects or folds have equal weight in the mean error."
    )


class ProtocolConfig(ConfigModel):
    """How windows are labelled and scored."""

    name: str = Field(description="The protocol's name in reports.")
    reference: Literal["waveform", "oximeter"] = Field(
        description="The source of the reference heart rate: the contact PPG, or the oximeter's "
        "own rate."
    )
    margin_s: int | float = Field(
        description="Windows closer than this to either end of a recording are not scored."
    )
    published: PublishedProtocolConfig | None = Field(
        description="A paper's waveform scoring. null scores 10 s windows."
    )


class TrackingConfig(ConfigModel):
    """Face tracking."""

    every_frames: int = Field(
        description="The interval between FaceMesh runs in frames, limited to 0.2 s."
    )


class TrainerConfig(ConfigModel):
    """Arguments of Lightning's Trainer. A job that does not train reads the device and precision.

    Lightning's other arguments configure its loggers, checkpoints and test loop, which a job does
    not use, or would split an epoch, which is the unit of history.csv and of the sample order.
    """

    model_config = ConfigDict(extra="allow")  # files of version 0.1.0 may hold any argument

    accelerator: str = Field(
        default="cpu", description="The device type: auto, cpu, gpu, cuda or mps."
    )
    devices: PositiveInt | list[int] = Field(
        default=1, description="The number of devices on each node, or a list of their indices."
    )
    num_nodes: PositiveInt = Field(default=1, description="The number of nodes.")
    precision: Precision = Field(
        default="32-true",
        description="auto is bf16-mixed where the hardware supports it, else 32-true.",
    )
    max_epochs: Annotated[Count, Field(gt=0)] | None = Field(
        default=None, description="The maximum number of epochs."
    )
    min_epochs: Count | None = Field(default=None, description="The minimum number of epochs.")
    max_steps: Count | None = Field(
        default=None, description="The maximum number of optimizer steps."
    )
    min_steps: Count | None = Field(
        default=None, description="The minimum number of optimizer steps."
    )
    max_time: str | dict[str, int | float] | None = Field(
        default=None, description="The time limit of training, as DD:HH:MM:SS."
    )
    limit_train_batches: int | float | None = Field(
        default=None, description="The number or the fraction of training batches in an epoch."
    )
    limit_val_batches: int | float | None = Field(
        default=None, description="The number or the fraction of validation batches in an epoch."
    )
    check_val_every_n_epoch: int | None = Field(
        default=None, description="The interval between validation runs, in epochs."
    )
    accumulate_grad_batches: int | None = Field(
        default=None, description="The number of batches in an optimizer step."
    )
    gradient_clip_val: int | float | None = Field(
        default=None, description="The threshold of gradient clipping."
    )
    gradient_clip_algorithm: str | None = Field(
        default=None, description="Clip gradients by norm or by value. Requires gradient_clip_val."
    )
    strategy: str | None = Field(
        default=None, description="Lightning's strategy. The default is ddp with several ranks."
    )
    sync_batchnorm: Flag | None = Field(
        default=None,
        description="Synchronise batch norm across ranks. On by default with several GPUs.",
    )
    deterministic: Flag | Literal["warn"] | None = Field(
        default=None, description="Use only torch's deterministic algorithms."
    )
    benchmark: Flag | None = Field(default=None, description="Enable cuDNN's autotuning.")
    detect_anomaly: Flag | None = Field(
        default=None, description="Enable autograd's anomaly detection."
    )
    inference_mode: Flag | None = Field(
        default=None, description="Validate under torch.inference_mode instead of torch.no_grad."
    )
    enable_model_summary: Flag | None = Field(
        default=None, description="Print a summary of the layers."
    )
    enable_progress_bar: Annotated[Flag | None, Role.NO_ID] = Field(
        default=None, description="Show a progress bar. On by default in a terminal."
    )

    @property
    def rank_count(self) -> int:
        device_count = len(self.devices) if isinstance(self.devices, list) else self.devices
        return device_count * self.num_nodes

    def check_keys_apply(self) -> None:
        """Raise for a key that a new job would ignore. Stored configs are exempt."""
        if self.model_extra:
            raise ConfigError(
                f"There is no config key trainer.{min(self.model_extra)}. The supported arguments "
                f"of Lightning's Trainer are: {', '.join(sorted(TrainerConfig.model_fields))}."
            )
        if self.gradient_clip_algorithm and not self.gradient_clip_val:
            raise ConfigError(
                f"trainer.gradient_clip_algorithm={self.gradient_clip_algorithm} needs "
                f"trainer.gradient_clip_val above 0, but its value is {self.gradient_clip_val}."
            )


class LoggerConfig(ConfigModel):
    """Logging to Weights & Biases."""

    name: str = Field(description="wandb, or none to disable logging.")
    mode: Literal["offline", "online"] = Field(
        default="offline", description="Whether runs are only stored locally, or also uploaded."
    )
    project: Label = Field(default="rppg-lab", description="The W&B project.")
    entity: Label | None = Field(default=None, description="The W&B user or team.")
    group: Label | None = Field(
        default=None, description="The W&B group. null uses the sweep's name."
    )
    tags: list[Label] = Field(default=[], description="Tags, in addition to the kind of the run.")
    notes: Label | None = Field(default=None, description="Free text to attach to each run.")

    @property
    def is_enabled(self) -> bool:
        return self.name != "none"


class DataConfig(Section):
    """The recordings, their labels and their split. Enters every id."""

    dataset: DatasetConfig = Field(description="The dataset to train on, or to evaluate.")
    split: Annotated[SplitConfig | None, Role.TRAIN_ONLY] = Field(
        default=None,
        description="How subjects are assigned to the train, validation and test splits.",
    )
    fold: Annotated[
        NonNegativeInt | Literal["all"] | None, Role.REPLICATE, Role.UNNAMED, Role.TRAIN_ONLY
    ] = Field(default=None, description="The index of the fold, from 0, or all.")
    protocol: Annotated[ProtocolConfig, Role.UNNAMED] = Field(
        description="How windows are labelled and scored."
    )
    tracking: TrackingConfig = Field(description="Face tracking.")


class ModelConfig(Section):
    """The model. Enters every id."""

    architecture: ComponentConfig = Field(
        alias="model", description="The network or the untrained estimator."
    )
    readout: ComponentConfig | None = Field(
        default=None,
        description="The head that computes a heart rate from the CWT network's features.",
    )
    checkpoint: WeightsPath = Field(
        default=None, description="The model.ckpt to evaluate or explain."
    )

    @property
    def name(self) -> str:
        return self.architecture.name


class TrainingConfig(Section):
    """The optimisation. Enters every id."""

    seed: Annotated[NonNegativeInt, Role.REPLICATE, Role.UNNAMED] = Field(
        description="The seed of the initial weights, the sample order and the augmentation."
    )
    init_from: WeightsPath = Field(
        default=None, description="A checkpoint of the same model, to fine-tune."
    )
    backbone_from: WeightsPath = Field(
        default=None, description="ImageNet weights for PulseFormer's ResNet-18."
    )
    keep_best: bool = Field(
        description="Test the epoch with the best validation metric instead of the last epoch."
    )
    monitor: Literal["loss", "rmse_bpm"] = Field(
        description="The validation metric for keep_best, patience and the plateau schedule."
    )
    patience: PositiveInt | None = Field(
        description="Stop after this many epochs without improvement. null disables early stopping."
    )
    train_stride_s: PositiveFloat | None = Field(
        description="The stride between training windows or clips. null means no overlap."
    )
    module: ComponentConfig | None = Field(
        default=None, description="The LightningModule, which defines the training objective."
    )
    callbacks: ComponentConfig | None = Field(
        default=None, description="Additional Lightning callbacks."
    )
    loss: ComponentConfig = Field(description="The loss function.")
    optimizer: ComponentConfig = Field(description="The optimizer.")
    schedule: ComponentConfig = Field(description="The learning rate schedule.")
    augmentation: ComponentConfig | None = Field(description="The augmentation of training data.")
    batch_size: PositiveInt = Field(description="The batch size, summed over all ranks.")


class ScoringConfig(Section):
    """What is scored after training, and how. Does not enter the training id."""

    test_dataset: Annotated[DatasetConfig | None, Role.UNNAMED, Role.TRAIN_ONLY] = Field(
        default=None, description="A second dataset to test on. It takes the same keys as dataset."
    )
    score: Annotated[Literal["test", "val"], Role.UNNAMED, Role.TRAIN_ONLY] = Field(
        default="test", description="The split to score. val leaves the test subjects unused."
    )
    track: Track = Field(
        default=False,
        description="For a model that outputs a distribution: track the heart rate through the "
        "whole recording (true), through past windows only (causal), or not at all (false).",
    )
    abstain: bool = Field(
        default=False,
        description="For a model that outputs a distribution: give no estimate for a window with "
        "low confidence.",
    )
    diagnostics: Annotated[bool, Role.UNNAMED] = Field(
        default=False,
        description="Compute the signal quality columns for the report's error analysis.",
    )
    show_faces: Annotated[bool, Role.UNNAMED] = Field(
        default=False,
        description="Save a video frame for attention maps, and show it in the report.",
    )


class RuntimeConfig(Section):
    """Where files go and how many processes run. Enters no id."""

    output: OptionalPath = Field(
        default=None, description="The output directory. null selects a directory under outputs/."
    )
    cache: OptionalPath = Field(
        default=None, description="The cache of preprocessed video. null selects the user's cache."
    )
    workers: int | None = Field(
        default=None,
        description="The number of processes that decode video. null means one per core.",
    )
    num_workers: Annotated[NonNegativeInt | None, Role.TRAIN_ONLY] = Field(
        default=None,
        description="The number of DataLoader worker processes. null means 0 on a CPU and up to 4 "
        "on a GPU.",
    )
    report: bool = Field(default=True, description="Write report.html with its tables and figures.")
    logger: LoggerConfig = Field(
        default_factory=lambda: LoggerConfig(name="none"), description="Logging to W&B."
    )


class JobConfig(ConfigModel):
    """Everything that train.py, evaluate.py and explain.py read about one job or its folds."""

    data: DataConfig
    model: ModelConfig
    training: Annotated[TrainingConfig | None, Role.TRAIN_ONLY] = None  # None: nothing is trained
    trainer: TrainerConfig = Field(
        default_factory=TrainerConfig, description="Arguments of Lightning's Trainer."
    )
    scoring: Annotated[ScoringConfig, Role.SCORING]
    runtime: Annotated[RuntimeConfig, Role.NO_ID, Role.UNNAMED]

    @classmethod
    def get_component_keys(cls) -> set[str]:
        """Return the keys, such as `loss`, whose nested keys are passed to a constructor."""
        return {
            key.name
            for key in cls.iterate_keys()
            if key.group_type and issubclass(key.group_type, ComponentConfig)
        }

    @property
    def seed(self) -> int | None:
        return self.training.seed if self.training else None

    @property
    def datasets(self) -> list[DatasetConfig]:
        """`dataset`, followed by `test_dataset` if there is one."""
        return [dataset for dataset in (self.data.dataset, self.scoring.test_dataset) if dataset]

    @property
    def scored_dataset(self) -> DatasetConfig:
        return self.datasets[-1 if self.scoring.score == "test" else 0]


class SubjectSplit(ConfigModel):
    """The subjects of one job."""

    train: list[str] = Field(default=[], description="The training subjects.")
    val: list[str] = Field(default=[], description="The validation subjects.")
    test: list[str] = Field(description="The test subjects.")
    seen: list[str] = Field(
        default=[],
        description="Subjects that are not scored, because the checkpoint was trained on them.",
    )


class JobIdentity(ConfigModel):
    """The digests that identify a job. A converted checkpoint has only some of them."""

    format: int | None = Field(default=None, description="The version of the output format.")
    id: str = Field(description="The digest of the config, subjects, code and data.")
    variant: str = Field(description="Like id, without the fold, the seed and the subjects.")
    training: str | None = Field(
        default=None, description="Equal for jobs that train equal weights."
    )
    source: str | None = Field(default=None, description="The digest of the code.")
    data: str | None = Field(
        default=None, description="The digest of the datasets and weights files."
    )
    test_labels: str | None = Field(description="The digest of the test dataset's labels.")
    simulated: bool = Field(default=False, description="Whether the scored dataset is simulated.")


class GitState(ConfigModel):
    """The state of the clone that ran the job. Both values are null for an installed package."""

    commit: str | None = Field(description="The hash of HEAD.")
    dirty: bool | None = Field(description="Whether the work tree had uncommitted changes.")


class Provenance(Section):
    """The software that produced a result."""

    revision: int = Field(default=0, description="The revision of the scoring rules.")
    versions: Annotated[dict[str, str], Role.UNNAMED] = Field(
        description="The versions of Python and the main libraries."
    )
    git: Annotated[GitState, Role.UNNAMED] = Field(description="The state of the clone.")
    weights: str | None = Field(
        default=None, description="The name of the file that rppg-convert read."
    )


class JobRecord(JobConfig):
    """A config with its ids and provenance."""

    job: Annotated[JobIdentity, Role.NO_ID, Role.UNNAMED] = Field(description="The job's ids.")
    provenance: Annotated[Provenance, Role.NO_ID]


class JobSpec(JobRecord):
    """One planned job: the content of its config.yaml, and of a checkpoint's `settings`."""

    subjects: Annotated[SubjectSplit, Role.NO_ID, Role.UNNAMED] = Field(
        description="The subjects of each split."
    )

    @property
    def scored_subjects(self) -> list[str]:
        return self.subjects.test if self.scoring.score == "test" else self.subjects.val


class AttributionConfig(Section):
    """The keys that explain.py adds to those of an evaluation."""

    methods: list[str] | None = Field(
        description="The attribution methods. null selects the model's default methods."
    )
    masks: OptionalPath = Field(
        description="A directory of skin masks that cover the crop, named <recording>.png or "
        "<recording>-<clip>.png."
    )
    parser: OptionalPath = Field(description="A face parser such as BiSeNet, as an ONNX file.")
    max_clips: PositiveInt | None = Field(
        description="The maximum number of clips per checkpoint, spread evenly over the test clips."
    )
    chance: bool = Field(
        description="Also score a random map and untrained weights. More than doubles the time."
    )
    steps: PositiveInt = Field(
        description="The number of steps of integrated gradients, also within Beyond Intuition."
    )
    baseline: Literal["zero", "still"] = Field(
        description="The baseline input of integrated gradients. still is the clip's mean frame."
    )
    common_frames: PositiveInt = Field(
        description="The number of frames at which Beyond Intuition combines the stages."
    )


class AttributionIdentity(ConfigModel):
    """The identity of one run of explain.py on one checkpoint."""

    format: int = Field(description="The version of the output format.")
    id: str = Field(description="The digest of the config, checkpoint, masks, code and data.")
    skin_source: str = Field(description="The source of the skin masks.")
    simulated: bool = Field(default=False, description="Whether the dataset is simulated.")


class AttributionSpec(JobConfig):
    """One planned attribution run: the content of its config.yaml."""

    attribution: AttributionConfig
    subjects: SubjectSplit = Field(description="The subjects whose clips are explained.")
    provenance: Provenance
    explanation: AttributionIdentity = Field(description="The run's identity.")
    trained: Annotated[
        JobRecord, BeforeValidator(JobRecord.from_mapping), PlainSerializer(JobRecord.to_mapping)
    ] = Field(description="The config of the job that trained the checkpoint.")
