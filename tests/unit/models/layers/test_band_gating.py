import ptwt
import pytest
import pywt
import torch

from rppg.models.layers.band_gating import BandGate


def apply_gains_with_ptwt(features, gains, wavelet, transform):
    """Decompose each position's signal, scale its bands by `gains` (channels, 3), reconstruct."""
    time_last = features.movedim(2, -1)
    signals = time_last.flatten(0, -2)
    signal_gains = gains[None, :, None, None].expand(*time_last.shape[:-1], 3).flatten(0, -2)
    if transform == "swt":
        bands, reconstruct = ptwt.swt(signals, wavelet, 2), ptwt.iswt
    else:
        bands, reconstruct = ptwt.wavedec(signals, wavelet, level=2, mode="symmetric"), ptwt.waverec
    scaled_bands = [band * signal_gains[:, index, None] for index, band in enumerate(bands)]
    return reconstruct(scaled_bands, wavelet).reshape(time_last.shape).movedim(-1, 2)


@pytest.mark.parametrize("transform", ["swt", "dwt"])
@pytest.mark.parametrize("wavelet", ["haar", "db4", "sym5", "coif2", "bior2.2"])
class TestAgainstPtwt:
    @pytest.fixture
    def case(self, wavelet, transform):
        """The actual output, the expected output, and the tensors that both depend on."""
        torch.manual_seed(0)
        gate = BandGate(3, 32, [0.0] * 3, wavelet, transform)
        features = torch.randn(2, 3, 32, 2, 4).requires_grad_()
        gate.logits.data.normal_()
        expected = apply_gains_with_ptwt(features, gate.logits.sigmoid(), wavelet, transform)
        return gate(features), expected, [features, gate.logits]

    def test_output_matches(self, case):
        actual, expected, _ = case
        torch.testing.assert_close(actual, expected, atol=1e-5, rtol=1e-4)

    def test_gradient_matches(self, case):
        actual, expected, inputs = case
        grad_output = torch.randn(expected.shape)
        torch.testing.assert_close(
            torch.autograd.grad(actual, inputs, grad_output),
            torch.autograd.grad(expected, inputs, grad_output),
            atol=1e-4,
            rtol=1e-4,
        )


@pytest.mark.parametrize("transform", ["swt", "dwt"])
def test_unit_gains_reconstruct_the_input_for_every_wavelet(transform):
    features = torch.randn(1, 1, 32, 1, 2)
    # The discrete Meyer wavelet is an approximation without perfect reconstruction.
    for wavelet in set(pywt.wavelist(kind="discrete")) - {"dmey"}:
        actual = BandGate(1, 32, [30.0] * 3, wavelet, transform)(features)
        torch.testing.assert_close(actual, features, atol=1e-4, rtol=0, msg=wavelet)
