"""The stored attribution maps and scores of one checkpoint."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rppg.config.mapping import ConfigMapping
from rppg.config.schema import AttributionSpec
from rppg.files import read_arrays, translate_parse_error, write_atomically
from rppg.results.directory import AttributionDirectory, OutputDirectory
from rppg.results.tables import read_csv


@dataclass(frozen=True)
class AttributionResult:
    """The files in the attribution directory `path`.

    Each clip has one .npz file with its maps and its rows of scores.csv, so that an interrupted run
    resumes at the next clip.
    """

    path: Path

    @property
    def directory(self) -> AttributionDirectory:
        return AttributionDirectory(self.path)

    @cached_property
    def config(self) -> ConfigMapping:
        """The content of config.yaml; empty if `path` belongs to another kind of run."""
        return self.directory.read_config()

    @cached_property
    def spec(self) -> AttributionSpec:
        with translate_parse_error(self.directory.config_path):
            return AttributionSpec.from_mapping(self.config)

    @property
    def id(self) -> str:
        return self.spec.explanation.id

    @property
    def is_finished(self) -> bool:
        return self.directory.is_finished

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row per clip and method."""
        return read_csv(self.directory.scores_path)

    def write_clip(
        self,
        recording: str,
        clip_index: int,
        rows: list[dict[str, Any]],
        arrays: dict[str, np.ndarray],
    ) -> None:
        scores = json.dumps(rows, default=float)
        with write_atomically(self.directory.get_clip_path(recording, clip_index)) as path:
            np.savez_compressed(path, allow_pickle=False, scores=scores, **arrays)

    def read_arrays(self, recording: str, clip_index: int) -> dict[str, np.ndarray]:
        return read_arrays(self.directory.get_clip_path(recording, clip_index))

    def read_rows(self, recording: str, clip_index: int) -> list[dict[str, Any]]:
        return json.loads(str(self.read_arrays(recording, clip_index)["scores"]))


def find_attribution_results(root: Path) -> list[AttributionResult]:
    """Return the finished attribution runs under `root`, without duplicates."""
    config_paths = OutputDirectory(root).find_config_paths()
    candidates = (AttributionResult(path.parent) for path in config_paths)
    finished = (result for result in candidates if result.config and result.is_finished)
    return list({result.id: result for result in finished}.values())
