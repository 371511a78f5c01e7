import pytest
import torch

from rppg.inference.precision import resolve_precision


@pytest.fixture(params=[True, False], ids=["native bfloat16", "no bfloat16"])
def has_bfloat16(request, monkeypatch):
    capability = (8, 5) if request.param else (7, 5)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: request.param)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    return request.param


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_auto_selects_bfloat16_only_with_hardware_support(has_bfloat16, device):
    expected = "bf16-mixed" if has_bfloat16 else "32-true"
    assert resolve_precision("auto", torch.device(device)) == expected


def test_explicit_float32_is_kept(has_bfloat16):
    assert resolve_precision("32-true", torch.device("cpu")) == "32-true"
