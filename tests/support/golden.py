"""The deterministic weights and inputs for which tests/golden stores the reference outputs."""

import json
import zlib
from pathlib import Path

import numpy as np
import torch
from einops import rearrange

from rppg.checkpoints.toolbox import load_toolbox_state_dict
from tests.support.commands import build_test_model

GOLDEN_DIRECTORY = Path(__file__).parents[1] / "golden"
NETWORK_NAMES = sorted(path.stem for path in GOLDEN_DIRECTORY.glob("*.json"))
# From a reference implementation's input layout to (batch, channels, frames, height, width).
LAYOUT_PATTERNS = {"NCHW": "t c h w -> 1 c t h w", "BTCHW": "b t c h w -> b c t h w"}


def generate_noise(key, shape):
    """Return uniform noise from -1 to 1, seeded by the string `key`."""
    return 2 * np.random.default_rng(zlib.crc32(key.encode())).random(shape) - 1


def generate_weight(name, shape, gain):
    noise, suffix = generate_noise(name, shape), name.rpartition(".")[2]
    if suffix == "num_batches_tracked":
        return torch.tensor(0)
    if suffix in ("A_log", "A_b_log"):
        return torch.tensor(noise).float()
    if len(shape) > 1:
        gain = 1 if name.startswith("cross_attention.") else gain
        return torch.tensor(gain * np.sqrt(3 / np.prod(shape[1:])) * noise).float()
    is_scale = suffix in ("running_var", "weight", "D", "D_b")
    return torch.tensor(1 + 0.25 * noise if is_scale else 0.1 * noise).float()


def generate_video(key, shape):
    """Return the sum of noise per pixel, per block of 8×8 pixels and per frame."""
    *leading_shape, height, width = shape
    block_noise = generate_noise(f"{key}.block", (*leading_shape, height // 8, width // 8))
    return torch.tensor(
        generate_noise(f"{key}.pixel", shape)
        + block_noise.repeat(8, -1).repeat(8, -2)
        + generate_noise(f"{key}.frame", (*leading_shape, 1, 1))
    ).float()


def load_metadata(name):
    return json.loads((GOLDEN_DIRECTORY / f"{name}.json").read_text())


def generate_state_dict(name):
    """Return weights with the reference's keys. Its positional encodings are noise, and unused."""
    metadata = load_metadata(name)
    return {
        entry["name"]: generate_weight(entry["name"], entry["shape"], metadata["gain"])
        for entry in metadata["state_dict"]
    }


def load_outputs(name):
    return np.load(GOLDEN_DIRECTORY / f"{name}.npz")


def build_reference_case(name, *overrides):
    """Return the model with the generated weights, and the generated arguments of `estimate`."""
    metadata = load_metadata(name)
    video = generate_video(metadata["input_key"], metadata["input_shape"])
    video = rearrange(video, LAYOUT_PATTERNS.get(metadata["input_layout"], "... -> ..."))
    clip_count, channels, _, height, width = video.shape
    clip_frames = np.prod(metadata["output_shape"]) // clip_count
    model = build_test_model(
        f"model={name}",
        f"model.clip_frames={clip_frames}",
        f"model.size_px=[{height},{width}]",
        f"model.channels={min(channels, 3)}",
        *(["model.nmf_steps=4"] if "factorize" in name else []),
        *overrides,
    )
    load_toolbox_state_dict(model.eval(), generate_state_dict(name), name)
    arguments = [video.diff(dim=2) if model.input.reads_steps else video]
    if model.input.reads_imu:
        arguments.append(torch.tensor(1 + generate_noise("imu", (clip_count, clip_frames))).float())
    return model, arguments


def assert_output_matches(model, arguments, expected):
    with torch.no_grad():
        actual = model.estimate(*arguments).cpu().numpy()
    assert np.abs(actual.reshape(expected.shape) - expected).max() <= 1e-3 * expected.std()
