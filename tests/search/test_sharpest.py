"""`sharpest` finds best constants, and tells a bounded ratio from one that grows."""

import pytest

from riccati_verify.sharpest.growth import growth

CLAIMS = """
@claim("gain", kind="bound", cases=trajectories())
def a(system, P):
    "<b>|K|</b> ≤ C √(|P| |R⁻¹|)."
    return AtMost(norm(gain(system, P)), sqrt(norm(P) * norm(inv(system.R))))

@claim("trace", kind="bound", cases=trajectories())
def b(P):
    return AtMost(trace(P), norm(P))

@claim("identity", cases=trajectories())
def c(P):
    return Equal(P, P.T)

@claim("crash", kind="bound", cases=trajectories())
def d(P):
    return AtMost(P, 1)
"""


@pytest.mark.parametrize(
    ("axis", "law", "way"),
    [
        ("d", lambda x: x, "up"),
        ("d", lambda x: x**0.25, "up"),
        ("t", lambda x: x.bit_length(), "up"),
        ("d", lambda x: 1 - 1 / (x + 1), None),
        ("d", lambda x: min(x, 8), None),
        ("d", lambda x: 1 / x, None),
        ("|H|", lambda x: 1 / x, "down"),
        ("gap", lambda x: 1 / x, "down"),
    ],
)
def test_only_a_ratio_that_keeps_rising_looks_unbounded(axis, law, way):
    ratios = {k: law(2**k) for k in range(6)}
    assert growth(axis, ratios, max(ratios.values())).unbounded == way


@pytest.mark.slow
def test_the_best_constant_comes_with_its_case_its_tables_and_its_plots(terminal):
    claims = terminal.write_claims(CLAIMS)
    output = terminal.run("sharpest", "gain", *claims, "--duration", 4, exits=0)
    result, page = terminal.claims["gain"], (terminal.out / "report.html").read_text()
    assert 0.499 < result["ratio"] <= 0.5 and "unbounded" not in output
    assert {"d", "|H|", "|R|", "|P|", "gap"} <= {axis["along"] for axis in result["growth"]}
    assert page.count("<svg") == len(result["growth"]) and "<b>|K|" not in page
    terminal.run("replay", terminal.out / result["file"], *claims, exits=0)


@pytest.mark.slow
def test_a_ratio_above_one_is_a_violation_and_its_growth_is_named(terminal):
    output = terminal.run("sharpest", "trace", *terminal.write_claims(CLAIMS), "--duration", 10, exits=1)
    assert "looks unbounded: it keeps rising as d grows" in output and terminal.claims["trace"]["ratio"] > 12


@pytest.mark.parametrize(("pattern", "code", "cause"), [("identity", 2, "only a bound"), ("crash", 3, "take its norm")])
def test_a_claim_with_no_ratio_says_why(terminal, pattern, code, cause):
    assert cause in terminal.run("sharpest", pattern, *terminal.write_claims(CLAIMS), exits=code)
