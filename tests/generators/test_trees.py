"""What the chain and the forest do beyond the contract."""

import numpy as np
import pytest

from bird import _core
from bird.budget import Budget
from bird.encoded import Evidence, Field
from bird.generators import Rows
from bird.generators.arf import AdversarialForest
from bird.generators.chain import Chain, generator
from bird.generators.chain.plan import plan_links
from bird.generators.chain.start import layer_shapes
from bird.generators.chain.strand import Strand
from bird.space.fitting import fit_space


def trained(model, values, fields, seconds=1.0):
    model.start(fit_space(values, fields), 0)
    n = len(values) // 6
    model.train(Rows.of(values[n:], Rows.of(values[:n])), Budget(seconds, closing=True))
    return model


def numbers(n, step=0.0):
    return [Field(f"x{j}", step=step) for j in range(n)]


def test_the_chain_keeps_an_equality_that_holds_in_some_rows():
    rng = np.random.default_rng(0)
    bill, other = np.rint(rng.lognormal(8, 1, (2, 3000)))
    paid = np.where(rng.random(3000) < 0.3, bill, other)
    rows = trained(Chain(1), np.column_stack([bill, paid]), numbers(2, 1)).sample(5000, 0)
    assert np.mean(rows[:, 0] == rows[:, 1]) == pytest.approx(0.3, abs=0.04)


def test_the_chain_keeps_a_ratio_with_a_constant():
    a, b = np.random.default_rng(0).lognormal(0, 1, (2, 3000))
    rows = trained(Chain(1), np.column_stack([a, b, 365 * a / b]), numbers(3)).sample(3000, 0)
    assert np.median(np.abs(rows[:, 2] * rows[:, 1] / rows[:, 0] / 365 - 1)) < 0.005


def test_the_chain_keeps_a_sum_in_other_units_despite_exceptions():
    rng = np.random.default_rng(0)
    hour, delay = rng.integers(5, 24, 3000), np.rint(rng.exponential(30, 3000))
    seconds = (3600 * hour + 60 * delay) % 86_400
    rows = trained(
        Chain(1), np.column_stack([hour, delay, seconds]), [*numbers(2, 1), Field("seconds", step=60)]
    ).sample(3000, 0)
    assert np.mean(3600 * rows[:, 0] + 60 * rows[:, 1] == rows[:, 2]) > 0.9


@pytest.mark.parametrize("n_terms", [1, 7, 40])
def test_the_search_for_anchors_counts_misses_up_to_a_reach_and_a_gap_as_the_reach(n_terms):
    rng = np.random.default_rng(n_terms)
    goals, terms = rng.normal(size=(5, 30)).astype(np.float32), rng.normal(size=(30, n_terms)).astype(np.float32)
    goals[0, 3], terms[7, 0], terms[8, -1] = np.nan, np.nan, np.inf
    expected = np.fmin(np.abs(goals[:, :, None] - terms), 0.8).sum(axis=1)
    np.testing.assert_allclose(_core.count_misses(goals, terms, 0.8), expected, rtol=1e-5)


def test_a_column_that_a_formula_fixes_gets_a_tiny_network():
    free = np.random.default_rng(0).lognormal(0, 1, (3000, 12))
    chain = trained(Chain(1, 64), np.column_stack([free, 2 * free[:, 0]]), numbers(13))
    widths = [link["n_hidden"] for link in chain.state()["strands"][0][1:]]
    rows = chain.sample(3000, 0)
    assert sorted(widths) == [16] + [64] * 11
    assert np.mean(np.isclose(rows[:, 12], 2 * rows[:, 0])) > 0.97


def test_the_chain_starts_without_the_chance_ties_of_a_small_table():
    values = np.random.default_rng(0).normal(size=(300, 20))
    values[:, 1] += values[:, 0]
    space = fit_space(values, numbers(20))
    links = plan_links(space, Rows.of(values), "given", [], False, 16, Budget(0), np.random.default_rng(0))
    made, real = (np.corrcoef(rows.T) for rows in (Strand(space, links).core.sample(50_000, 0), values))
    chance = np.triu_indices(18, 1)
    assert made[0, 1] == pytest.approx(real[0, 1], abs=0.1)
    assert made[2:, 2:][chance].std() < 0.3 * real[2:, 2:][chance].std()


def test_a_strand_that_goes_astray_starts_again_with_that_column_first(monkeypatch):
    def astray_at_first(space, rows, order, early, *rest):
        links = plan_links(space, rows, order, early, *rest)
        if not early:
            astray.append(links[-1]["column"])
            links[-1].update(points=np.float32([1]), scales=np.float32([]), centres=np.int32([]))  # always one value
            links[-1]["parameters"] = np.zeros(sum(map(np.prod, layer_shapes(links[-1]))), np.float32)
        return links

    astray = []
    monkeypatch.setattr(generator, "plan_links", astray_at_first)
    chain = trained(Chain(2), np.random.default_rng(0).normal(size=(3000, 5)), numbers(5), 5)
    assert [links[0]["column"] for links in chain.state()["strands"]] == 2 * astray
    assert np.abs(chain.sample(5000, 0).mean(axis=0)).max() < 0.15


def test_the_chain_learns_a_pattern_that_no_pair_of_columns_shows():
    a, b = np.random.default_rng(0).normal(size=(2, 3000))
    rows = trained(Chain(1), np.column_stack([a, b, a * b > 0]), [*numbers(2), Field("same", 2)]).sample(3000, 0)
    assert np.mean((rows[:, 0] * rows[:, 1] > 0) == rows[:, 2]) > 0.93


def test_thousands_of_levels_keep_their_ties_to_other_columns():
    rng = np.random.default_rng(0)
    regions, prices, codes = rng.integers(0, 8, 4000), rng.normal(size=4000), rng.integers(0, 4000, 40_000)
    values = np.column_stack([codes, regions[codes], prices[codes] + 0.1 * rng.normal(size=len(codes))])
    rows = trained(Chain(1), values, [Field("code", 4000), Field("region", 8), Field("price")], 2).sample(5000, 0)
    made = rows[:, 0].astype(int)
    assert np.mean(regions[made] == rows[:, 1]) > 0.8
    assert np.corrcoef(prices[made], rows[:, 2])[0, 1] > 0.8


def test_more_particles_bring_a_hidden_cause_nearer_to_its_known_effect():
    rng = np.random.default_rng(0)
    cause = rng.integers(0, 20, 3000)
    values = np.column_stack([cause, cause + 0.5 * rng.normal(size=3000)])
    chain, evidence = trained(Chain(1), values, [Field("cause", step=1), Field("effect")]), Evidence.free(500, 2)
    evidence.low[:, 1] = evidence.high[:, 1] = values[:500, 1]
    errors = [np.abs(chain.sample_given(evidence, 0, effort)[0][:, 0] - cause[:500]).mean() for effort in (1, 64)]
    assert errors[1] < 1 < 4 < errors[0]


def test_no_leaf_rests_on_fewer_rows_than_asked():
    values = np.random.default_rng(0).normal(size=(1200, 1)) * [1, 1, -1]
    leaves = trained(AdversarialForest(4, 9), values, numbers(3)).state()
    assert leaves["coverage"].min() >= 9
    assert leaves["coverage"].sum() == 4 * 1000


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "weight", "words"),
    [(0, 2, 1, "no rows"), (9, 3, 1, "columns"), (9, 2, np.nan, "weights"), (9, 2, -1, "weights")],
)
def test_the_forest_names_what_is_wrong_with_its_input(n_rows, n_columns, weight, words):
    space, rows = fit_space(np.arange(40.0).reshape(20, 2), numbers(2)), np.zeros((n_rows, n_columns))
    with pytest.raises(ValueError, match=words):
        _core.grow_forest(space.core, rows, np.full(n_rows, weight), rows, 2, 5, 5, 0)
