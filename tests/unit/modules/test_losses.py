"""The losses against the outputs of their reference implementations in tests/golden."""

from dataclasses import dataclass

import numpy as np
import pytest
import torch
from scipy import stats

from rppg.config.registry import find_config_file, instantiate_component
from rppg.files import read_yaml
from rppg.modules.losses import RateLikelihood, compute_normalised_spectrum
from tests.support.golden import load_outputs

GOLDEN = load_outputs("losses")
MIXTURE = {
    "log_weights": torch.tensor([[0.25, 0.75]]).log(),
    "centres_bpm": torch.tensor([[60.0, 120.0]]),
    "scales_bpm": torch.tensor([[0.5, 2.0]]),
    "power_fractions": torch.tensor([[0.5, 0.5]]),
}


@dataclass
class GoldenCase:
    name: str

    def __post_init__(self):
        self.fps = float(GOLDEN[f"{self.name}/fs"])
        self.prediction = torch.tensor(GOLDEN[f"{self.name}/pred"]).float().requires_grad_()
        self.label = torch.tensor(GOLDEN[f"{self.name}/label"]).float()
        self.clips = list(zip(self.prediction[:, None], self.label[:, None], strict=True))

    def build_loss(self, name):
        config = read_yaml(find_config_file("loss", name))
        del config["_target_"]
        arguments = () if name == "mse" else (self.fps, False)
        return instantiate_component("loss", config, *arguments)

    def assert_matches(self, actual, key):
        actual = torch.stack(actual) if isinstance(actual, list) else actual
        expected = GOLDEN[f"{self.name}/{key}"]
        np.testing.assert_allclose(actual.detach(), expected, rtol=1e-4, atol=1e-5)


@pytest.fixture(params=["t160_fs30", "t256_fs50", "t128_fs30"])
def case(request):
    return GoldenCase(request.param)


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("mse", "mse"),
        ("standardised_mse", "mse_batch_standardized"),
        ("hybrid", "rhythmformer/total"),
        ("hybrid_toolbox", "rhythmformer_toolbox/total"),
        ("pearson_entropy", "rhythmmamba/total"),
    ],
)
def test_loss_matches_reference(case, name, key):
    case.assert_matches(case.build_loss(name)(case.prediction, case.label), key)


def test_negative_pearson_matches_reference(case):
    loss = case.build_loss("negative_pearson")
    case.assert_matches([loss(*clip) for clip in case.clips], "neg_pearson")


def test_spectrum_matches_reference(case):
    centred = case.prediction - case.prediction.mean(dim=1, keepdim=True)
    case.assert_matches(compute_normalised_spectrum(centred, case.fps), "spectrum_45_149")


@pytest.mark.parametrize(("index", "key"), [(1, "rhythmformer/ce"), (2, "rhythmformer/hr_kl")])
def test_hybrid_term_matches_reference(case, index, key):
    loss = case.build_loss("hybrid")
    case.assert_matches([loss.compute_terms(*clip)[index] for clip in case.clips], key)


@pytest.mark.parametrize(
    ("name", "key"),
    [("hybrid", "rhythmformer/grad"), ("label_distribution", "physformer/grad_early")],
)
def test_gradient_matches_reference(case, name, key):
    loss = case.build_loss(name)(case.prediction, case.label)
    (actual,), expected = torch.autograd.grad(loss, case.prediction), GOLDEN[f"{case.name}/{key}"]
    assert np.abs(actual.numpy() - expected).max() < 1e-3 * np.abs(expected).max()


@pytest.mark.parametrize(("epoch", "phase"), [(10, "early"), (11, "late")])
@pytest.mark.parametrize(
    ("name", "key"),
    [("label_distribution", "physformer"), ("label_distribution_ego", "physformer_ego")],
)
def test_label_distribution_matches_reference(case, name, key, epoch, phase):
    loss = case.build_loss(name)
    loss.epoch = epoch
    case.assert_matches(loss(case.prediction, case.label), f"{key}/total_{phase}")


def test_likelihood_is_the_negative_log_density_of_the_mixture():
    density = stats.logistic.pdf(61, [60, 120], [0.5, 2]) @ [0.25, 0.75]
    actual = RateLikelihood(0)(MIXTURE, torch.tensor([61.0]))
    assert actual.item() == pytest.approx(-np.log(density))


def test_likelihood_masks_components_outside_the_range():
    loss = RateLikelihood(0)
    loss.range_bpm = (50, 100)
    expected = -stats.logistic.logpdf(61, 60, 0.5)
    assert loss(MIXTURE, torch.tensor([61.0])).item() == pytest.approx(expected)
