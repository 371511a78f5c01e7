"""explain.py: attribution maps and scores for the test clips of one or more checkpoints."""

import logging
from pathlib import Path

import pandas as pd
import torch

from rppg.checkpoints.checkpoint import Checkpoint
from rppg.config.schema import AttributionConfig, AttributionSpec, JobConfig
from rppg.console import track_progress
from rppg.datasets.consent import may_show_frames
from rppg.errors import UserError
from rppg.explain.clips import XAI_PROTOCOL_PATH, RecordingClips, create_recording_clips
from rppg.explain.methods import select_methods
from rppg.explain.scoring import ClipScorer
from rppg.files import compute_digest, copy_file, read_yaml
from rppg.inference.estimator import create_estimator
from rppg.inference.precision import disable_tf32
from rppg.jobs.cohorts import load_cohorts
from rppg.jobs.devices import select_device
from rppg.jobs.identity import INFRASTRUCTURE_MODULES
from rppg.jobs.naming import format_run_name
from rppg.jobs.planning import plan_evaluation
from rppg.jobs.reporting import log_report_summary
from rppg.loggers.wandb import WandbRunFactory
from rppg.models.factory import Model, build_model
from rppg.preprocessing.cache import Cache
from rppg.report.attribution.builder import combine_scores, write_attribution_report
from rppg.results.attribution import AttributionResult
from rppg.results.directory import AttributionSweepDirectory, OutputDirectory
from rppg.results.tables import write_csv
from rppg.source_graph import compute_source_digest
from rppg.video.skin import SkinSegmenter

logger = logging.getLogger(__name__)

# Planning enters the id through the evaluation's job id, and reporting affects no score.
UNHASHED_MODULES = (*INFRASTRUCTURE_MODULES, "rppg.jobs.planning", "rppg.jobs.reporting")


def plan_attribution(
    config: JobConfig, options: AttributionConfig, cache: Cache
) -> AttributionSpec:
    """Return the attribution run for `config.model.checkpoint`.

    Its id covers the checkpoint, the data, `options`, the content of the masks, and the code.
    """
    checkpoint = _load_checkpoint(config)
    segmenter = SkinSegmenter(options.masks, options.parser)
    options = options.replace(methods=select_methods(checkpoint.build_model(), options.methods))
    evaluation = plan_evaluation(config, cache)
    run_id = compute_digest(
        evaluation.job.id,
        options.replace(masks=None, parser=None).to_mapping(),  # these count by content, not path
        {path.name: path.read_bytes() for path in segmenter.input_paths},
        segmenter.source,
        compute_source_digest([__name__], UNHASHED_MODULES),
        read_yaml(XAI_PROTOCOL_PATH),
    )
    identity = {
        "format": evaluation.job.format,
        "id": run_id,
        "skin_source": segmenter.source,
        "simulated": evaluation.job.simulated,
    }
    trained = {key: value for key, value in checkpoint.config.items() if key != "subjects"}
    return AttributionSpec.from_mapping(
        evaluation.to_mapping()
        | options.to_mapping()
        | {"explanation": identity, "trained": trained}
    )


def run_attributions(
    specs: list[AttributionSpec], *, is_single_run: bool, default_output_root: Path, cache: Cache
) -> None:
    """Run the `specs` that have not finished, and write one report on all of them.

    Args:
        is_single_run: whether the only run writes into the output directory itself.
        default_output_root: the parent of the output directory if `output` is not set.
    """
    specs_by_name = {format_run_name(spec.trained, spec.explanation.id): spec for spec in specs}
    names, runtime = list(specs_by_name), specs[-1].runtime
    default_name = f"explained-{names[0] if is_single_run else 'sweeps'}"
    output = AttributionSweepDirectory(
        runtime.output or default_output_root.absolute() / default_name
    )
    run_factory = WandbRunFactory(output.path, "explain", runtime.logger)
    with cache.inherit_permissions(output.path):
        if not is_single_run:
            output.reserve()
        results = []
        for name, spec in specs_by_name.items():
            directory = output if is_single_run else output.get_attribution_directory(name)
            results.append(result := AttributionResult(directory.path))
            _run_attribution(spec, result, cache)
        with output.lock():
            if not is_single_run:
                write_csv(output.scores_path, combine_scores(results))
            report = (
                _write_report(results, names, output, is_single_run) if runtime.report else None
            )
            logged_config = specs[-1].attribution.to_mapping() | {
                "model": specs[-1].model.architecture.to_mapping()
            }
            run_factory.log_attribution(names, logged_config, report.path if report else None)
    if report:
        log_report_summary(report, output)
    else:
        logger.info("Results: %s", output.path)


def _write_report(
    results: list[AttributionResult], names: list[str], output: OutputDirectory, is_single_run: bool
) -> OutputDirectory:
    """Write the report, and return its directory."""
    if is_single_run:
        write_attribution_report(results, output.path, "explanations")
        return output
    directory = OutputDirectory(output.get_report_directory("explain", compute_digest(names)))
    write_attribution_report(results, directory.path, "explanations")
    copy_file(directory.report_path, output.report_path)
    return directory


def _run_attribution(spec: AttributionSpec, result: AttributionResult, cache: Cache) -> None:
    result.directory.check_available(spec.explanation.id)
    if not result.is_finished:
        device = select_device(spec.trainer)
        with result.directory.reserve(spec.to_mapping()), disable_tf32(device):
            _score_clips(spec, result, device, cache)


def _score_clips(
    spec: AttributionSpec, result: AttributionResult, device: torch.device, cache: Cache
) -> None:
    """Score the clips that have no file yet, and write scores.csv."""
    options = spec.attribution
    torch.manual_seed(0)  # fixes the random weights that measure the chance level
    model = _freeze_model(_load_checkpoint(spec).build_model(), device)
    scorer = ClipScorer(
        options.methods or [],
        options.steps,
        options.common_frames,
        _freeze_model(build_model(spec.model), device) if options.chance else None,
        options.baseline,
    )
    segmenter = SkinSegmenter(options.masks, options.parser)
    selected_clips = _select_clips(spec, model, device, cache)
    pending_clips = [
        (clips, index)
        for clips, index in selected_clips
        if not result.directory.get_clip_path(clips.recording.name, index).exists()
    ]
    for clips, index in track_progress(pending_clips, "Explaining clips"):
        source, clip = clips.recording.source, clips.load_clip(index)
        columns = clips.metrics.loc[index].to_dict() | {"skin_source": ""}
        skin_mask, images = None, {}
        if clip.frame is not None:
            columns["skin_source"] = segmenter.source
            skin_mask = segmenter.segment_skin(clip.frame, source.name, index)
            if skin_mask is not None:
                images["skin"] = skin_mask
            if spec.scoring.show_faces and may_show_frames(source):
                images["frame"] = clip.frame
        rows, maps = scorer(clip, skin_mask, seed=int(compute_digest(source.name, index), 16))
        keys = {
            "subject": source.subject,
            "recording": source.name,
            "condition": source.condition,
            "clip": index,
        }
        result.write_clip(source.name, index, [keys | row | columns for row in rows], maps | images)
    rows = [
        row
        for clips, index in selected_clips
        for row in result.read_rows(clips.recording.name, index)
    ]
    write_csv(result.directory.scores_path, pd.DataFrame(rows))


def _select_clips(
    spec: AttributionSpec, model: Model, device: torch.device, cache: Cache
) -> list[tuple[RecordingClips, int]]:
    """Return up to `max_clips` of the test subjects' clips, each as its recording and index."""
    estimator = create_estimator(model, device)
    cohort, _ = load_cohorts(spec, cache)
    candidates = []
    for recording in cohort.select_subjects(spec.subjects.test):
        clips = create_recording_clips(estimator, recording)
        candidates += [(clips, index) for index in clips.list_indices()]
    if not candidates:
        raise UserError(
            f"The test subjects {spec.subjects.test} have no clip with a detected face and a valid "
            "reference. For a rate model, clips start every 10 s and must be at least "
            f"protocol.margin_s={spec.data.protocol.margin_s} from both ends of a recording. "
            "Reduce protocol.margin_s, or use longer recordings."
        )
    # Evenly spaced, so that a small max_clips still covers all subjects.
    count = min(len(candidates), spec.attribution.max_clips or len(candidates))
    return [candidates[int((index + 0.5) * len(candidates) / count)] for index in range(count)]


def _load_checkpoint(config: JobConfig) -> Checkpoint:
    if config.model.checkpoint is None:
        raise UserError("checkpoint is not set. Set checkpoint=FILE to the model.ckpt to explain.")
    return Checkpoint.load(config.model.checkpoint)


def _freeze_model(model: Model, device: torch.device) -> Model:
    return model.to(device).eval().requires_grad_(False)
