"""How often the default audit gives each status to statistical claims that are exactly true, or slightly false."""

from collections import Counter

import numpy as np
from numpy.random import RandomState

from riccati_strategies import family
from riccati_verify import OnAverage, Rarely, SampledSlope, claim
from riccati_verify.runner.profiles import PROFILES
from riccati_verify.runner.search import audit_claim

SEEDS = 20
SIZES = [10, 40, 160, 640, 2560]


@family
def seeds(draw):
    return {"seed": draw.seed()}


def tail(true):
    return lambda seed: Rarely(RandomState(seed).rand(200) < true, 0.05)


def mean(true):
    return lambda seed: OnAverage(true * RandomState(seed).chisquare(1, 200), 1, within=(0, np.inf))


def rate(law):
    def check(seed):
        rng = RandomState(seed)
        return SampledSlope(SIZES, [abs(rng.normal(size=200)) * law(n) for n in SIZES], -0.5)

    return check


CHECKS = {
    **{f"p ≤ 0.05, and it is {true}": tail(true) for true in (0.05, 0.0525, 0.055, 0.06)},
    **{f"E X ≤ 1, and it is {true}": mean(true) for true in (1, 1.02, 1.05)},
    "slope -1/2, and it is": rate(lambda n: n**-0.5),
    "slope -1/2, with a term 5/N": rate(lambda n: n**-0.5 + 5 / n),
    "slope -1/2, and it is -0.45": rate(lambda n: n**-0.45),
    "slope -1/2, and it is -0.4": rate(lambda n: n**-0.4),
    "slope -1/2, with a factor log N": rate(lambda n: np.log(n) * n**-0.5),
}

if __name__ == "__main__":
    for name, check in CHECKS.items():
        declared = claim("power", kind="probability", cases=seeds())(check)
        records = [audit_claim(declared, PROFILES["standard"], seed, needs_variant=False) for seed in range(SEEDS)]
        seconds = np.mean([record.seconds for record in records])
        print(f"{name:35} {seconds:4.1f} s  {dict(Counter(record.status for record in records))}", flush=True)
