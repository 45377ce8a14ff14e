"""Statistical claims: false ones of each kind fall, their true twins stand, and the stated power is right."""

from itertools import count
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from numpy.random import RandomState
from scipy.stats import norm

from riccati_strategies import Case, Tape, family
from riccati_verify import OnAverage, Rarely, SampledSlope, Slope, claim
from riccati_verify.arithmetic import Float64, current, log, number, sqrt
from riccati_verify.evidence import Restatement
from riccati_verify.evidence.estimates import Estimate, mean_estimate, pool
from riccati_verify.runner.pooling import Pooling
from riccati_verify.runner.profiles import PROFILES
from riccati_verify.runner.replay import replay
from riccati_verify.runner.search import audit_claim
from riccati_verify.runner.stress import stress_claim
from riccati_verify.runner.summary import blank_record, combine, inherit
from riccati_verify.runner.trial import Trial

SIZES = [10, 40, 160, 640, 2560]
GRIDS = [[ratio**k for k in range(*ends)] for ratio, *ends in [(4, 1, 6), (10, 2, 9), (2, 3, 12), (100, 1, 5)]]
GRIDS += [[10, 20, 50, 100, 200, 500], [100, 200, 500, 10**4], [10, 10**3, 10**4, 2 * 10**4], [10, 100, 200, 300, 400]]


@family
def seeds(draw):
    return {"seed": draw.seed(), "stream": draw.seed(), "k": draw.size(1, 4), "n": draw.size(200, 900)}


def declare(check, kind="probability", **options):
    return claim("test", kind=kind, **(options or {"cases": seeds()}))(check)


def audit(check, **options):
    return audit_claim(declare(check, **options), PROFILES["standard"], 0, needs_variant=False)


def events(seed, probability, trials=200):
    return RandomState(seed).rand(trials) < probability


@pytest.mark.parametrize(("true", "claimed"), [(0.05, 0.01), (0.05, 0.025), (0.058, 0.05), (0.5, 0.47), (4e-3, 1e-3)])
def test_a_probability_that_is_too_small_is_refuted_and_the_right_one_holds(true, claimed):
    assert audit(lambda seed: Rarely(events(seed, true), claimed)).status == "violated"
    record = audit(lambda seed: Rarely(events(seed, true), true))
    assert record.status == "holds"
    assert record.estimates[0].low < true < record.estimates[0].high < true + 0.03


def test_a_pooled_violation_replays_from_its_case_file():
    declared = declare(lambda seed: Rarely(events(seed, 0.05), 0.025))
    [finding] = audit_claim(declared, PROFILES["quick"], 0).findings
    assert "mpmath" in finding.confirmed_in
    assert replay(declared, finding.case).findings[0].left == finding.left


def test_a_seed_is_known_by_its_name_or_by_its_draw():
    assert audit(lambda stream: Rarely(events(stream, 0.05), 0.025)).status == "violated"
    assert audit(lambda seed: Rarely(events(seed, 0.05), 0.025), pinned=[{"seed": 0}]).status == "violated"


def test_slack_cases_do_not_hide_a_false_one():
    assert audit(lambda seed, k: Rarely(events(seed, 0.1 if k == 3 else 0.001), 0.05)).status == "violated"


def test_the_probability_may_vary_with_the_case_and_with_the_seed():
    def check(seed, k):
        probability = k * (1 + seed % 7) / 40
        return Rarely(events(seed, probability), probability)

    assert audit(check).status == "holds"


UNLUCKY = next(seed for seed in range(99) if events(seed, 0.05).sum() == 14)  # 10 are expected


@pytest.mark.parametrize(
    "check",
    [
        lambda n: Rarely(events(UNLUCKY, 0.05), 0.05),
        lambda seed: Rarely(events(UNLUCKY, 0.05), 0.05),
        lambda seed: Rarely(events(UNLUCKY + seed % 2, 0.05), 0.05),
        lambda seed: Rarely(np.concatenate([events(UNLUCKY, 0.05), events(seed, 0.05)]), 0.05),
        lambda seed: OnAverage(events(UNLUCKY, 0.05), 0.05, within=(0, 1)),
    ],
)
def test_reused_noise_is_not_counted_twice(check):
    record = audit(check)
    assert record.status == "holds"
    assert record.estimates[0].trials <= 400 and record.estimates[0].excess is None


@pytest.mark.parametrize("fixed", [False, True])
def test_trials_that_lean_and_cannot_be_repeated_decide_nothing(fixed):
    record = audit(lambda n: Rarely(np.arange(100) < 5 if fixed else events(n, 0.05, 100), 0.01))
    assert record.status == "undecided" and "named `seed`" in record.reason


def test_rounding_alone_never_convicts():
    def check(seed):
        return Rarely(events(seed, 0.1 if current().rough else 0.05), 0.05)

    assert audit(check).status == "undecided"


@pytest.mark.parametrize("by_rounding", [False, True])
def test_a_lean_that_comes_from_rounding_is_not_added_to_other_shards(by_rounding):
    def check(seed):
        count = 50 + (seed % 16 == 0) + (by_rounding and current().rough and seed == 1)
        return Rarely(RandomState(seed).permutation(1000) < count, 0.05)

    [estimate] = audit(check, pinned=[{"seed": 1}]).estimates
    assert estimate.trials == 32_000 and (estimate.excess is None) == by_rounding


@pytest.mark.parametrize("other", [lambda: 0.001, 0.025])
def test_a_false_variant_may_be_a_probability_that_only_pooled_trials_refute(other):
    record = audit(lambda seed: Rarely(events(seed, 0.05), 0.06, unlike={"less": other}), pinned=[{"seed": 0}])
    assert record.status == "holds" and record.false_variants[0].refuted


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Rarely([0.3, 0.1], 0.5), "Boolean"),
        (lambda: Rarely([True], -1), "cannot be"),
        (lambda: OnAverage(0.4, 0.5), "one value for each trial"),
        (lambda: OnAverage([2.0] * 100, 0.5, within=(0, 1)), "not within"),
        (lambda: Slope([1, 4, 2, 8], [1, 2, 3, 4], 1), "rise or fall"),
    ],
)
def test_a_misuse_is_named(make, words):
    record = audit(make, pinned=[{}])
    assert record.status == "error" and words in record.reason


@pytest.mark.parametrize(("within", "approximate"), [((0, 1), False), ((-np.inf, np.inf), True)])
def test_an_expectation(within, approximate):
    def gains(seed):
        variances = RandomState(seed).chisquare(9, 500) / 9
        return variances / (1 + variances)

    record = audit(lambda seed: OnAverage(gains(seed), number(1) / 2, within=within, unlike={"0.4": 0.4}))
    assert record.status == "holds" and record.false_variants[0].refuted
    assert record.estimates[0].high < 0.5 and record.estimates[0].approximate == approximate
    assert audit(lambda seed: OnAverage(gains(seed), 0.465, within=within)).status == "violated"  # it is 0.474


def test_a_rare_large_value_is_no_false_alarm_where_the_range_is_given():
    def check(seed):
        return OnAverage(np.where(events(seed, 1e-6), -1e6, 1), 0, within=(-1e6, 1))

    assert audit(check).status != "violated"


@pytest.mark.parametrize(
    ("law", "statuses"),
    [
        (lambda n: n**-0.5, {"holds"}),
        (lambda n: n**-0.5 + 5 / n, {"holds"}),
        (lambda n: (n - 2) ** -0.5, {"holds"}),
        (lambda n: n ** (-1 / 3), {"violated"}),
        (lambda n: n**-0.58, {"violated"}),
        (lambda n: n**-0.4 + 2 / n, {"violated", "undecided"}),
        (lambda n: np.log(n) * n**-0.5, {"violated", "undecided"}),
        (lambda n: (np.log(n) / n) ** 0.5, {"violated", "undecided"}),
    ],
)
def test_sampled_rates(law, statuses):
    def check(seed):
        rng = RandomState(seed)
        return SampledSlope(SIZES, [abs(rng.normal(size=400)) * law(n) for n in SIZES], -0.5, unlike={"1/N": -1})

    record = audit(check, kind="rate")
    assert record.status in statuses
    assert record.status != "holds" or record.estimates[0].low < -0.5 < record.estimates[0].high


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize(
    ("law", "holds"),
    [
        (lambda n: 3 / sqrt(n), True),
        (lambda n: 1 / sqrt(n) + 1 / n, True),
        (lambda n: 1 / sqrt(n - 1), True),
        (lambda n: 1 / sqrt(n) + log(n) / n**2, True),
        (lambda n: n ** (-number(2) / 5) + 1 / n, False),
        (lambda n: log(n) / sqrt(n), False),
        (lambda n: sqrt(log(n) / n), False),
        (lambda n: 1 / (log(n) * sqrt(n)), False),
        (lambda n: log(log(n)) / sqrt(n), False),
        (lambda n: (5 + log(n)) / sqrt(n), False),
    ],
)
def test_exact_rates(law, holds, grid):
    def check():
        x = list(map(number, grid))
        return Slope(x, list(map(law, x)), -0.5)

    assert (audit(check, kind="rate", pinned=[{}]).status == "holds") == holds


def test_a_logarithmic_factor_is_named_with_its_power():
    def check():
        x = [number(10) ** k for k in range(2, 9)]
        return Slope(x, [sqrt(log(n) / n) for n in x], -0.5, along="N")

    assert "(log N)^0.5" in audit(check, kind="rate", pinned=[{}]).reason


def shards(declared, true, claimed, how_many):
    """Records of shards, each with a few trials of its own."""
    for seed in range(how_many):
        record = blank_record(declared)
        happened = events(seed, true(seed), 2000).astype(float)
        record.status, record.estimates = "holds", [mean_estimate("", "probability", happened, claimed(seed), (0, 1))]
        yield msgspec.json.decode(msgspec.json.encode(record), type=type(record))


def test_shards_add_up_to_a_refutation_that_none_has_alone():
    declared = declare(lambda seed: Rarely(events(seed, 0.05), 0.05))
    records = list(shards(declared, lambda _: 0.055, lambda _: 0.05, 200))
    assert combine(blank_record(declared), records[:5]).status == "holds"
    total = combine(blank_record(declared), records)
    assert total.status == "violated" and "above 0.05" in total.reason and "200 cases" in total.reason
    assert inherit(Restatement("again", "", of=("test",)), records[:5]).estimates == []


def test_looking_after_every_shard_raises_no_alarm_and_gains_power():
    def probability(seed):
        return (1 + seed % 9) / 50

    total, widths = [], []
    for record in shards(declare(lambda seed: Rarely([], 0)), probability, probability, 400):
        total = pool(total + record.estimates)
        assert total[0].low < total[0].claimed < total[0].high
        widths.append(total[0].high - total[0].low)
    assert widths[-1] < widths[3] / 8


def test_the_interval_is_no_narrower_than_the_level_allows():
    estimate = mean_estimate("", "mean", RandomState(0).normal(size=10**4), 0, (-np.inf, np.inf))
    assert norm.isf(1e-12) < 100 * (estimate.high - estimate.low) / 2 < 9


def test_a_shard_pools_its_trials_for_as_long_as_it_has(monkeypatch):
    declared = declare(lambda seed: Rarely(events(seed, 0.02, 20_000), 0.05))
    assert stress_claim(declared, 0, 0, Tape()).estimates[0].trials == 20_000
    pooling = Pooling(declared)
    for seed in range(3):
        pooling.watch(trial := Trial(declared, Case({"seed": seed})), trial.judge(Float64()))
    monkeypatch.setattr("riccati_verify.runner.pooling.time", SimpleNamespace(monotonic=count().__next__))
    assert pooling.run_for(np.random.default_rng(0), 14) == []
    assert pooling.estimates[0].trials > 10**6 and pooling.estimates[0].cases > 1


def test_what_was_excluded_is_put_in_words():
    tail = Estimate(label="tail", quantity="probability", claimed=0.01, low=0, high=0.013, trials=25600)
    assert str(tail) == "tail: the probability is below 0.013, where 0.01 is claimed (25,600 trials)"
    slope = Estimate(label="", quantity="slope", claimed=-0.5, low=-0.52, high=-0.48, trials=0)
    assert str(slope) == "the slope is within [-0.52, -0.48], where -0.5 is claimed (from exact values)"
