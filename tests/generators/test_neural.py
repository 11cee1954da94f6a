"""The parts of the neural generators, against slow twins and outside oracles."""

import numpy as np
import pytest
import torch
from scipy.special import ndtr
from scipy.stats import kstest
from sklearn.mixture import BayesianGaussianMixture

from bird.budget import Budget
from bird.encoded import Field
from bird.generators import Rows, create
from bird.generators.neural import splines
from bird.generators.neural.batches import Batches
from bird.generators.neural.calibration import calibrated, fit_calibration
from bird.generators.neural.dirichlet import first_responsibilities, fit_mixture
from bird.generators.neural.flow_matching import FlowMatching
from bird.generators.neural.heads import Heads
from bird.generators.neural.layers import normal, tensor
from bird.generators.neural.layout import Layout
from bird.generators.neural.optimisers import Adam
from bird.generators.neural.vae_bgm import VaeBgm
from bird.space.fitting import fit_space
from generators.tables import AMOUNT, COUNT, KIND, ROWS, SCORE, SPACE, TRAIN, X


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def started(generator, space=SPACE):
    generator.start(space, 0)
    return generator


@pytest.mark.parametrize("choices", [True, False])
def test_the_layout_gives_normal_numbers_and_loses_nothing(choices, rng):
    layout = Layout(SPACE, choices=choices)
    batch = Batches(layout, ROWS).take(np.arange(len(TRAIN)), rng)
    options, numbers = batch.options.numpy(), batch.numbers.numpy()
    assert layout.chosen == ([KIND, AMOUNT, SCORE] if choices else [])
    assert all(kstest(column, "norm").statistic < 0.06 for column in numbers.T)
    np.testing.assert_array_equal(layout.used(options), batch.used)
    # The few values beyond the last knot of a smooth piece have no interval of their own.
    assert np.isclose(layout.join(options, numbers), TRAIN, atol=1e-3, equal_nan=True).mean() > 0.995


def test_a_point_mass_inside_a_column_is_cut_out_of_its_number(rng):
    values = np.where(rng.random((2000, 1)) < 0.3, 0, rng.normal(size=(2000, 1)))
    layout = Layout(fit_space(values, [Field("x")]))
    options, low, _ = layout.split(values)
    np.testing.assert_array_equal(options == 0, values == 0)
    assert kstest(low[values != 0], "uniform").statistic < 0.04
    assert layout.join(np.ones((2000, 1), int), rng.normal(size=(2000, 1))).all()


def test_heads_match_a_softmax_for_each_choice(rng):
    heads = Heads(Layout(SPACE))
    logits = 2 * normal(rng, 1, heads.n_slots)
    expected = torch.cat([part.softmax(1) for part in logits.split(heads.sizes.tolist(), dim=1)], dim=1)
    torch.testing.assert_close(heads.softmax(logits), expected)
    options = heads.draw(expected.expand(20_000, -1), rng)
    torch.testing.assert_close(heads.one_hot(options).mean(0), expected[0], atol=0.015, rtol=0)
    torch.testing.assert_close(
        heads.log_probability(logits, options[:1]).exp()[0], expected[0, options[0] + heads.starts]
    )


def test_adam_follows_its_formula(rng):
    weights, optimiser, expected, mean, square = torch.zeros(5), Adam(5), 0, 0, 0
    for t, gradient in enumerate(rng.normal(size=(20, 5)), 1):
        optimiser.step(weights, tensor(gradient), 0.1)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        expected -= 0.1 * mean / (1 - 0.9**t) / np.sqrt(square / (1 - 0.999**t))
    np.testing.assert_allclose(weights, expected, atol=1e-4)


def test_splines_invert_and_report_their_slopes(rng):
    x = (3 * normal(rng, 200, 2)).double().requires_grad_()
    parameters = normal(rng, splines.N_PARAMETERS, 200, 2).double()
    y, log_slopes = splines.forward(x, parameters)
    torch.testing.assert_close(torch.autograd.grad(y.sum(), x)[0].log(), log_slopes)
    torch.testing.assert_close(splines.inverse(y, parameters), x)


def test_the_spline_flow_has_the_determinant_it_reports(rng):
    flow = started(create("nflow"))
    w, layer = flow.blueprint.cut(0.1 * normal(rng, flow.blueprint.size)), flow.layers[1]
    x = normal(rng, 1, flow.heads.n_numbers)
    z, log_determinant = layer.forward(w, x)
    jacobian = torch.autograd.functional.jacobian(lambda x: layer.forward(w, x)[0], x).squeeze()
    assert log_determinant.item() == pytest.approx(jacobian.slogdet()[1].item(), abs=1e-4)
    torch.testing.assert_close(layer.inverse(w, z), x, atol=1e-4, rtol=0)


def test_the_diffusion_posterior_is_bayes_rule():
    model, t = started(create("ddpm")), torch.tensor([25])
    clean, noisy = (model.heads.one_hot(torch.tensor([[option, 0, 0]])) for option in (0, 2))
    before, now = model.signal[24].item(), model.signal[25].item()
    first, second = (kept * np.eye(3) + (1 - kept) / 3 for kept in (before, now / before))
    joint = first[0] * second[:, 2]
    np.testing.assert_allclose(model._posterior(clean, noisy, t)[0, :3], joint / joint.sum(), rtol=1e-5)


def test_the_dirichlet_mixture_matches_scikit_learn(rng):
    points = np.concatenate([rng.normal(size=(300, 2)), 0.3 * rng.normal(size=(100, 2)) + 6])
    theirs = BayesianGaussianMixture(n_components=2, random_state=0, tol=1e-9).fit(points)
    shares, means, factors, _ = fit_mixture(points, theirs.predict_proba(points).T.round(), 50)
    np.testing.assert_allclose(shares, theirs.weights_, atol=1e-5)
    np.testing.assert_allclose(means, theirs.means_, atol=1e-4)
    np.testing.assert_allclose(factors @ factors.transpose(0, 2, 1), theirs.covariances_, atol=1e-4)
    assert np.sort(fit_mixture(points, first_responsibilities(points, 5, rng), 300)[0])[-2:].sum() > 0.95


def test_calibration_mends_a_wrong_distribution_and_keeps_ranks(rng):
    sampled, real = 1 + 0.5 * rng.normal(size=(4000, 1)), rng.normal(size=(8000, 1))
    mended = calibrated(np.sort(sampled, axis=0), fit_calibration(sampled, real, 8000))[:, 0]
    assert kstest(ndtr(mended), "uniform").statistic < 0.03
    assert (np.diff(mended) >= 0).all()
    assert not fit_calibration(sampled, real, effective_size=20).any()


def test_vae_bgm_draws_latent_points_like_the_real_ones_and_its_baseline_from_the_prior():
    model = started(VaeBgm())
    model.train(ROWS, Budget(0.3, closing=True))
    real, drawn = model.latent_points(TRAIN), model.sample_latent(4000, 0)
    assert np.abs(np.cov(real.T) - np.eye(5)).max() > 0.5
    np.testing.assert_allclose(
        np.cov(drawn.T), np.cov(real.T) + np.diag(model.fitted["noise"] ** 2), rtol=0.2, atol=0.3
    )
    model.from_prior = True
    np.testing.assert_allclose(np.cov(model.sample_latent(4000, 0).T), np.eye(5), atol=0.1)


def test_flow_matching_learns_a_ring_that_no_gaussian_can(rng):
    angles = rng.uniform(0, 2 * np.pi, 2000)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) + 0.03 * rng.normal(size=(2000, 2))
    model = started(FlowMatching(width=48), fit_space(ring, [Field("x"), Field("y")]))
    model.train(Rows.of(ring), Budget(0.3))
    assert np.median(np.abs(np.linalg.norm(model.sample(500, 0), axis=1) - 1)) < 0.05


def test_validation_stops_training_until_the_rows_change():
    few, budget = Rows.of(TRAIN[:40], Rows.of(TRAIN[40:80])), Budget(60)
    model = started(FlowMatching(width=32))
    assert model.train(few, budget)
    assert budget.spent < 2
    steps = model.steps
    assert model.train(few, Budget(0.02))
    assert model.steps == steps
    assert not model.train(Rows.of(TRAIN[:80]), Budget(0.02))
    assert model.steps > steps


def test_training_works_where_the_caller_has_turned_gradients_off():
    model = started(VaeBgm())
    with torch.no_grad():
        model.train(ROWS, Budget(0.01))
    assert np.isfinite(model.sample(5, 0)[:, [X, COUNT]]).all()


def test_settings_travel_with_the_state():
    model, restored = started(FlowMatching(width=16, solver_steps=3)), started(FlowMatching())
    model.train(ROWS, Budget(0.01))
    restored.restore(model.state())
    np.testing.assert_array_equal(restored.sample(9, 0), model.sample(9, 0))


@pytest.mark.parametrize(
    "setting", [{"width": 0}, {"width": 10**9}, {"latent": 2.5}, {"dropout": 1}, {"from_prior": 1}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        started(VaeBgm(**setting))
