"""The config keys that are specific to one command, and those that only serve composition."""

from functools import cache
from typing import Annotated, Any, ClassVar

from pydantic import Field, PositiveFloat, PositiveInt

from rppg.config.base import ConfigModel, OptionalPath, Role
from rppg.config.schema import (
    AttributionConfig,
    JobConfig,
    Label,
    Precision,
    ProtocolConfig,
    Track,
)

CAMERA_PREFIX = "camera:"


class CompositionVariables(ConfigModel):
    """Keys that other keys interpolate. Composition removes them, so no result stores them."""

    data_dir: OptionalPath = Field(
        default=None,
        description="The parent directory of the datasets: a root defaults to data_dir/NAME.",
    )
    paper: dict[str, Any] = Field(
        default={}, description="A paper's choices, set by its experiment file."
    )
    simulated: dict[str, Any] = Field(
        default={}, description="An experiment's defaults for dataset=synthetic."
    )
    native: dict[str, Any] = Field(
        default={}, description="The input format that video models adopt for each dataset layout."
    )


class SearchConfig(ConfigModel):
    """A hyperparameter search with Optuna."""

    name: str = Field(description="The name of the option's file in conf/search.")
    trials: PositiveInt = Field(description="The number of trials.")
    parallel: PositiveInt = Field(description="The number of trials that are launched together.")
    seed: int = Field(description="The seed of the sampler.")
    space: dict[str, Any] = Field(
        description="For each config key, a list of choices or a range {low, high, log}."
    )


class TrainConfig(ConfigModel):
    """The key that train.py adds to a JobConfig."""

    search: SearchConfig | None = Field(description="A hyperparameter search on one fold.")


class ExplainConfig(ConfigModel):
    """The keys that explain.py adds to a JobConfig."""

    runs: OptionalPath = Field(description="A directory, to explain every checkpoint under it.")
    attribution: AttributionConfig


class PrepareConfig(ConfigModel):
    """The key that rppg-prepare adds to a JobConfig."""

    convert: OptionalPath = Field(description="A new directory for NCKU-rPPG's converted form.")


class ConvertConfig(ConfigModel):
    """The keys that rppg-convert adds to a JobConfig."""

    # The keys of the JobConfig that a converted checkpoint stores.
    STORED_KEYS: ClassVar = ("model", "dataset", "test_dataset", "protocol", "tracking")

    weights: OptionalPath = Field(description="The state dict to convert.")
    held_out: Annotated[list[str], Role.NAMES] = Field(
        description="The subjects of dataset that the weights were not trained on."
    )


class OutputConfig(ConfigModel):
    """The directories that every command which writes files accepts."""

    output: Annotated[OptionalPath, Role.NO_ID] = Field(
        description="The output directory. null selects the command's default."
    )
    cache: Annotated[OptionalPath, Role.NO_ID] = Field(
        description="Accepted so that all commands take the same directories; caches nothing."
    )


class PredictConfig(OutputConfig):
    """The keys of rppg-predict."""

    input: Annotated[str | None, Role.PATH] = Field(
        description="A video, a traces .npz, a directory of either, a directory of frames, or "
        "camera:0."
    )
    checkpoint: OptionalPath = Field(description="A model.ckpt. null selects the bundled ridge.")
    track: Track = Field(
        description="Track the heart rate through the whole recording (true), through past windows "
        "only (causal), or not at all (false)."
    )
    abstain: bool = Field(description="Give no estimate for a window with low confidence.")
    fps: PositiveFloat | None = Field(
        description="The frame rate, which overrides the input's timestamps."
    )
    timestamps: OptionalPath = Field(
        description="A table with the time of each frame, which overrides the input's timestamps."
    )
    stream: bool = Field(description="Process a video frame by frame, like a camera.")
    seconds: PositiveFloat | None = Field(description="Stop a camera or a stream after this time.")
    plot: Annotated[bool, Role.NO_ID] = Field(description="Write rate.png.")
    device: Annotated[str, Role.NO_ID] = Field(description="The torch device, such as cpu or cuda.")
    precision: Precision = Field(
        description="The precision of a video model. auto is bf16-mixed where the hardware "
        "supports it, else 32-true."
    )

    @property
    def is_camera(self) -> bool:
        return (self.input or "").startswith(CAMERA_PREFIX)


class ReportConfig(OutputConfig):
    """The keys of rppg-report."""

    runs: OptionalPath = Field(description="The directory that contains the results.")
    exclude: Annotated[list[str], Role.NAMES] = Field(
        description="Subjects to exclude. The report is then labelled post hoc."
    )
    protocol: ProtocolConfig | None = Field(
        description="Rescore the saved waveforms with this protocol. null keeps each job's own."
    )


class ExportConfig(OutputConfig):
    """The keys of rppg-export."""

    checkpoint: OptionalPath = Field(description="A model.ckpt. null selects the bundled ridge.")


class DashboardConfig(ConfigModel):
    """The keys of rppg-dashboard."""

    entity: Label | None = Field(description="The W&B user or team.")
    project: Label = Field(description="The W&B project.")


# The schemas that together declare the keys of conf/<name>.yaml.
SCHEMAS_BY_CONFIG_NAME: dict[str, tuple[type[ConfigModel], ...]] = {
    "train": (JobConfig, CompositionVariables, TrainConfig),
    "evaluate": (JobConfig, CompositionVariables),
    "explain": (JobConfig, CompositionVariables, ExplainConfig),
    "prepare": (JobConfig, CompositionVariables, PrepareConfig),
    "convert": (JobConfig, CompositionVariables, ConvertConfig),
    "predict": (PredictConfig,),
    "report": (ReportConfig,),
    "export": (ExportConfig,),
    "dashboard": (DashboardConfig,),
}


@cache
def get_command_keys(*roles: Role) -> frozenset[str]:
    """Return the dotted keys of all commands that have one of `roles`, or all keys."""
    schemas = {schema for schemas in SCHEMAS_BY_CONFIG_NAME.values() for schema in schemas}
    return frozenset(key for schema in schemas for key in schema.get_keys(*roles))
