from itertools import combinations, combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from validator_catalog.structure.density_dip import NEIGHBOURS, dip_between, dip_statistic, local_view
from validator_catalog.structure.overlapping_groups import is_a_mixture


def excess_mass_by_enumeration(values):
    """Every interval, and every two that do not meet, at many levels."""
    values = np.sort(values)
    spans = list(combinations_with_replacement(range(len(values)), 2))
    mass, length = np.array([((b - a + 1) / len(values), values[b] - values[a]) for a, b in spans]).T
    first, second = np.array([(i, j) for i, j in combinations(range(len(spans)), 2) if spans[i][1] < spans[j][0]]).T
    excess = mass - np.geomspace(0.1, 300, 1500)[:, None] / np.ptp(values) * length
    return ((excess[:, first] + excess[:, second]).max(axis=1) - excess.max(axis=1)).max()


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, 10_000), st.floats(0, 8))
def test_the_dip_is_half_the_excess_mass(seed, gap):
    values = np.random.default_rng(seed).normal(size=12) + gap * (np.arange(12) % 2)
    assert dip_statistic(values) == pytest.approx(excess_mass_by_enumeration(values) / 2, abs=0.003)


def test_two_spikes_have_the_largest_dip():
    assert dip_statistic(np.repeat([0.0, 1.0], 50)) == pytest.approx(0.25)


def test_the_critical_value_for_a_flat_density_is_hartigans():
    # The published table gives 0.0370 for 200 rows at the 5% level.
    dips = [dip_statistic(rows) for rows in np.random.default_rng(0).random((600, 200))]
    assert np.quantile(dips, 0.95) == pytest.approx(0.037, abs=0.002)


def dip_of(points, side):
    return dip_between(local_view(points, side)[0], side, np.ones(len(side), bool))


def test_the_crossing_is_the_spanning_trees_link():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(200, 2)) + np.outer(np.arange(200) % 2, [4, 0])
    side = points[:, 0] > 2
    distances = cdist(points, points)
    core = np.sort(distances, axis=1)[:, NEIGHBOURS]
    tree = minimum_spanning_tree(np.maximum(distances, np.maximum.outer(core, core))).tocoo()
    link = tree.data[side[tree.row] != side[tree.col]].min()
    expected = min(np.mean(core[members] < link) for members in (side, ~side))
    assert dip_of(points, side).crossing_rank == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("apart", [True, False])
def test_stray_labels_fill_no_gap_between_rings_or_blobs(apart):
    rng = np.random.default_rng(0)
    side, angle = np.arange(1000) % 2 == 1, rng.uniform(0, 2 * np.pi, 1000)
    rings = np.c_[np.cos(angle), np.sin(angle)] * (1 + side)[:, None]
    points = (np.outer(side, [1, 0]) if apart else rings) + rng.normal(0, 0.06, (1000, 2))
    assert dip_of(points, side ^ (rng.random(1000) < 0.03)).size > 0.15


def test_an_axis_fitted_to_random_labels_in_many_dimensions_shows_no_dip():
    points = np.random.default_rng(0).normal(size=(90, 50))
    assert dip_of(points, np.arange(90) % 2 == 1).statistic < 0.6


@pytest.mark.parametrize("shape", ["normal", "uniform", "exponential", "lognormal", "mixture"])
def test_only_a_mixture_is_taken_for_one(shape):
    rng = np.random.default_rng(0)
    mixed = rng.normal(size=2000) + 2.5 * (np.arange(2000) % 2)
    column = mixed if shape == "mixture" else getattr(rng, shape)(size=2000)
    assert is_a_mixture(column, odds=6, fit_level=0.01) == (shape == "mixture")


@pytest.mark.parametrize("seed", range(5))
def test_the_local_view_is_the_same_however_the_space_is_turned(seed):
    rng, side = np.random.default_rng(seed), np.arange(200) % 2 == 1
    points = rng.normal(size=(200, 6)) * np.arange(1, 7) + 3 * side[:, None]
    turned = points @ np.linalg.qr(rng.normal(size=(6, 6)))[0]
    assert local_view(turned, side)[0] == pytest.approx(local_view(points, side)[0], abs=1e-8)
