import os
import subprocess
import sys

SCRIPT = """
import torch
from rppg.models.cpu_kernels import optimise_for_cpu
from rppg.models.layers.convolution import Conv3d, build_conv_tanh

conv = optimise_for_cpu(Conv3d(2, 2, 1))
conv_tanh = optimise_for_cpu(build_conv_tanh(torch.nn.Conv2d(2, 2, 1)))
with torch.autocast("cpu"):
    clip = conv(torch.ones(1, 2, 3, 4, 4))
    image = conv_tanh(clip[:, :, 0])
image.sum().backward()
print(clip.dtype, image.dtype)
"""


def test_cpu_kernels_run_in_bfloat16_without_avx512():
    # oneDNN reads this variable once, so the test needs a new interpreter.
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True)
    assert output.split() == ["torch.bfloat16", "torch.bfloat16"]
