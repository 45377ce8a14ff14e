from riccati_strategies import trajectory_pairs
from riccati_verify import AtMost, claim
from riccati_verify.arithmetic import norm
from riccati_verify.theory.riccati import riccati


@claim("contraction", kind="bound", cases=trajectory_pairs(admissible=True), stacked=True)
def contraction(system, P, Q):
    """Φ never increases the distance between two covariances."""
    return AtMost(norm(riccati(system, P) - riccati(system, Q)), norm(P - Q))
