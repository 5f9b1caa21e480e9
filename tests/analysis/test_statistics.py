import numpy as np
import pytest
from scipy import stats
from statsmodels.api import OLS
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from cxreval.analysis.statistics import (
    Sums,
    difference_interval,
    effective_size,
    holm,
    mean_interval,
    paired_p,
    rate_interval,
)
from tests.support.simulation import simulate


def each_their_own(values):
    return Sums(np.asarray(values, float), np.ones(len(values)))


def clustered(rng, patients):
    sizes = rng.integers(1, 5, patients)
    owner = np.repeat(np.arange(patients), sizes)
    scores = rng.binomial(4, rng.beta(4, 1, patients)[owner]) / 4
    return owner, scores, Sums(np.bincount(owner, scores), sizes.astype(float))


@pytest.mark.parametrize(
    ("hits", "n"), [(0, 1), (0, 10), (10, 10), (1, 183), (181, 200), (7, 9000)]
)
@pytest.mark.parametrize("confidence", [0.9, 0.95])
def test_independent_findings_get_clopper_pearson_bounds(hits, n, confidence):
    bounds = rate_interval(each_their_own([1] * hits + [0] * (n - hits)), confidence)
    assert bounds == pytest.approx(proportion_confint(hits, n, 1 - confidence, "beta"), abs=1e-9)
    assert bounds == pytest.approx(stats.binomtest(hits, n).proportion_ci(confidence), abs=1e-9)


@pytest.mark.parametrize("hits", [0, 30, 40])
def test_copies_of_a_patient_add_no_evidence(hits):
    once = each_their_own([1] * hits + [0] * (40 - hits))
    assert rate_interval(Sums(once.top * 5, once.bottom * 5)) == pytest.approx(rate_interval(once))


def test_findings_that_fall_apart_count_for_more_than_their_patients():
    hits = np.random.default_rng(0).binomial(4, 0.5, 500).astype(float)
    assert 1700 < effective_size(Sums(hits, np.full(500, 4.0))) <= 2000


@pytest.mark.parametrize("findings", [1, 2, 3, 8, 20])
def test_one_more_miss_never_raises_the_lower_bound(findings):
    counts = np.full(60, float(findings))
    lows = [rate_interval(Sums(counts - (np.arange(60) < k), counts))[0] for k in range(30)]
    assert lows == sorted(lows, reverse=True)


@pytest.mark.parametrize("patients", [150, 900])
def test_means_agree_with_scipys_bootstrap_over_patients(patients):
    rng = np.random.default_rng(patients)
    _, _, sums = clustered(rng, patients)
    expected = stats.bootstrap(
        sums, lambda top, bottom, axis: top.sum(axis) / bottom.sum(axis), paired=True, rng=rng
    ).confidence_interval
    assert mean_interval(sums) == pytest.approx(expected, abs=0.06 * np.ptp(expected))


def test_grouped_resampling_agrees_with_statsmodels_clustered_errors():
    owner, scores, sums = clustered(np.random.default_rng(1), 20_000)
    fit = OLS(scores, np.ones(len(scores))).fit(cov_type="cluster", cov_kwds={"groups": owner})
    expected = fit.conf_int()[0]
    assert mean_interval(sums) == pytest.approx(expected, abs=0.06 * np.ptp(expected))


def test_differences_agree_with_scipys_paired_bootstrap():
    rng = np.random.default_rng(2)
    ours = rng.beta(5, 2, 300)
    theirs = np.clip(ours + rng.normal(-0.02, 0.1, 300), 0, 1)
    expected = stats.bootstrap((ours - theirs,), np.mean, rng=rng).confidence_interval
    found = difference_interval(each_their_own(ours), each_their_own(theirs))
    assert found == pytest.approx(expected, abs=0.06 * np.ptp(expected))


def test_scores_that_never_vary_still_leave_doubt():
    perfect = each_their_own([1.0] * 10)
    assert mean_interval(perfect) == pytest.approx(proportion_confint(10, 10, method="beta"))
    assert difference_interval(perfect, perfect) == pytest.approx((-0.3085, 0.3085), abs=1e-4)
    assert paired_p(perfect, perfect) == 1


def test_a_few_patients_who_vary_leave_as_much_doubt_as_none():
    perfect, blemished = (each_their_own([1.0] * 12 + [last] * 4) for last in (1.0, 0.6))
    assert mean_interval(blemished)[0] < mean_interval(perfect)[0]
    low, high = difference_interval(blemished, perfect)
    assert paired_p(blemished, perfect) == 0.125
    assert low < difference_interval(perfect, perfect)[0] < 0 < high


@pytest.mark.parametrize("seed", range(40))
def test_any_interval_holds_its_figure_and_stays_in_range(seed):
    rng = np.random.default_rng(seed)
    patients = rng.integers(1, 9)
    ours, theirs = (each_their_own(rng.choice([0, 0.5, 1, 1], patients)) for _ in range(2))
    for low, high in mean_interval(ours), rate_interval(ours):
        assert 0 <= low <= ours.ratio <= high <= 1
        assert low < high
    low, high = difference_interval(ours, theirs)
    assert -1 <= low <= ours.ratio - theirs.ratio <= high <= 1


@pytest.mark.parametrize(("fixed", "broken"), [(0, 1), (5, 5), (12, 3), (260, 215)])
def test_yes_or_no_pairs_get_mcnemars_exact_test(fixed, broken):
    ours = each_their_own([1] * fixed + [0] * broken + [1] * 50 + [0] * 9)
    theirs = each_their_own([0] * fixed + [1] * broken + [1] * 50 + [0] * 9)
    assert paired_p(ours, theirs) == pytest.approx(mcnemar([[50, fixed], [broken, 9]]).pvalue)


@pytest.mark.parametrize(("patients", "tolerance"), [(11, 1e-12), (80, 0.015), (600, 0.015)])
def test_scores_agree_with_scipys_permutation_test(patients, tolerance):
    rng = np.random.default_rng(patients)
    theirs = rng.uniform(size=patients)
    ours = theirs + rng.normal(0.15 / patients**0.5, 0.1, patients)
    expected = stats.permutation_test(
        (ours - theirs,), np.mean, permutation_type="samples", rng=rng
    ).pvalue
    found = paired_p(each_their_own(ours), each_their_own(theirs))
    assert found == pytest.approx(expected, abs=tolerance)


def test_holm_agrees_with_statsmodels():
    p_values = [0.04, 0.001, 0.3, 0.04, 0.9, 0.012]
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])
    assert holm([]) == []


@pytest.mark.parametrize("patients", [40, 400])
def test_coverage_and_false_alarms_with_clustered_patients(patients):
    # 1,000 trials put about 0.7 points of chance on each share.
    shares = simulate(patients, 1_000)
    assert 0.93 <= shares["mean covered"] <= 0.97
    assert 0.93 <= shares["difference covered"] <= 0.97
    assert 0.94 <= shares["rate covered"] <= 0.99
    assert 0.03 <= shares["false alarm, means"] <= 0.065
    assert 0.015 <= shares["false alarm, rates"] <= 0.06
