"""ONNX export, verified against torch before the file is saved."""

import json
import logging
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from rppg.errors import UserError
from rppg.files import write_atomically
from rppg.inference.estimator import create_estimator
from rppg.models.factory import Model

RATE_OUTPUT_NAMES = ("hr_bpm", "profile", "pulse_steps")
RELATIVE_TOLERANCE = 1e-2  # of an output's largest magnitude


class _PositionalModel(nn.Module):
    """Wraps a model so that its inputs and outputs are tuples, because ONNX has no dictionaries."""

    def __init__(self, model: Model, input_names: list[str]) -> None:
        super().__init__()
        self.model, self.input_names = model, input_names

    def compute_named_outputs(self, *inputs: Tensor) -> dict[str, Tensor]:
        output = self.model(**dict(zip(self.input_names, inputs, strict=True)))
        if isinstance(output, Tensor):
            return {"waveform": output}
        return {name: output[name] for name in RATE_OUTPUT_NAMES if name in output}

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.compute_named_outputs(*inputs).values())


def create_example_inputs(model: Model, window_count: int, roi_count: int) -> dict[str, Tensor]:
    """Return seeded random arguments for `model.forward`. A video model gets one clip."""
    arrays = model.input.create_example_inputs(window_count, roi_count)
    return {name: torch.tensor(array) for name, array in arrays.items()}


@torch.no_grad()
def export_onnx(model: Model, path: Path) -> None:
    """Write `model` to `path`, with its input spec as the metadata `rppg.input`.

    An exported rate model takes any number of windows and ROIs. A video model takes one clip.

    Raises:
        UserError: the `onnx` extra is missing, or ONNX Runtime's outputs differ from torch's.
    """
    try:
        import onnxruntime  # noqa: F401
        import onnxscript  # noqa: F401
    except ModuleNotFoundError as error:
        raise UserError(
            f"ONNX export needs the package {error.name}. Run: pip install '.[onnx]'"
        ) from error
    is_dynamic = create_estimator(model).has_dynamic_shapes
    inputs = create_example_inputs(model, window_count=2, roi_count=4)
    wrapper = _PositionalModel(model, list(inputs)).eval()
    # Axis 0 counts windows. Axis 1 counts ROIs, except in `motion`.
    dynamic_axes = tuple(
        dict.fromkeys(range(1 if name == "motion" else 2), torch.export.Dim.AUTO) for name in inputs
    )
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), write_atomically(path) as temporary_path:
        program = torch.onnx.export(
            wrapper,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=list(wrapper.compute_named_outputs(*inputs.values())),
            dynamic_shapes=(dynamic_axes,) if is_dynamic else None,
            dynamo=True,
            # The graph optimiser removes ridge's `+ 1e-8` as if it were `+ 0`. Video models need
            # the optimiser: without it, a 3-D convolution without a bias gets an invalid one.
            optimize=not is_dynamic,
            verbose=False,
        )
        assert program is not None
        program.model.metadata_props["rppg.input"] = json.dumps(model.input.to_mapping())
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()  # stack traces, which contain local paths
        program.save(temporary_path, external_data=False)
        _verify_outputs(wrapper, temporary_path)


def _verify_outputs(wrapper: _PositionalModel, path: Path) -> None:
    """Compare the file at `path` with torch, on other inputs than those used for tracing."""
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    inputs = create_example_inputs(wrapper.model, window_count=3, roi_count=5)
    actual_outputs = session.run(None, {name: tensor.numpy() for name, tensor in inputs.items()})
    expected_outputs = wrapper.compute_named_outputs(*inputs.values())
    for (name, expected), actual in zip(expected_outputs.items(), actual_outputs, strict=True):
        difference = np.abs(actual - expected.numpy()).max()
        tolerance = RELATIVE_TOLERANCE * float(expected.abs().max())
        if not difference <= tolerance:
            raise UserError(
                f"The output {name} differs by {difference:.3g} between ONNX Runtime and torch, "
                f"and the tolerance is {tolerance:.3g}. No file was saved."
            )
