"""Mistakes of the kind that people make in a statement or a derivation, as edits of our source.

Each makes a formula false. All are model-written. The claims were written with `IN_VIEW` in view. `HELD_OUT` was written
after the claims were final, so only it shows whether their power carries over.
"""

# ruff: noqa: E501

from pathlib import Path
from typing import NamedTuple

THEORY = Path(__file__).resolve().parents[2] / "riccati_verify" / "theory"


class Mistake(NamedTuple):
    name: str
    near: str  # the starts of the ids of the claims to try first
    module: str  # of theory/
    edits: dict[str, str]

    def sources(self):
        path = THEORY / f"{self.module}.py"
        source = path.read_text("utf-8")
        for right, wrong in self.edits.items():
            if source.count(right) != 1:
                raise LookupError(f"{self.name}: {path.name} does not have {right!r} exactly once")
            source = source.replace(right, wrong)
        return {path: source}


ACCURACY, LOCAL, MAJORANT = "constants/accuracy", "constants/localized_accuracy", "constants/majorant"
FLOWS, LAWS, UNIFORM = "closed_forms/comparison", "closed_forms/laws", "constants/uniform"
IN_58, IN_60 = "effective_rank(P) + log_count(J)", "starts)) + log_count(J)"
IN_62 = "moment_scale(number(size), 1, q, J)"
COMPARED = "analysis(self.model, self.exact)"

# fmt: off
IN_VIEW = [
    Mistake("log J lost from (58) and (60)", "prop50.event thm11.many", LOCAL, {IN_58: "effective_rank(P)", IN_60: "starts))"}),
    Mistake("log J lost from (58)", "prop50.event", LOCAL, {IN_58: "effective_rank(P)"}),
    Mistake("log J lost from (60)", "cor52", LOCAL, {IN_60: "starts))"}),
    Mistake("log J lost from (62)", "thm14.many", LOCAL, {IN_62: "moment_scale(number(size), 1, q, 1)"}),
    Mistake("q lost from (62)", "thm14.many", LOCAL, {IN_62: "moment_scale(number(size), 1, 1, J)"}),
    Mistake("the term in Δ_N lost from (22)", "thm6.both", ACCURACY, {"delta) + forcing)": "delta))"}),
    Mistake("cond(T) lost from Theorem 3", "thm3.cond", ACCURACY, {"self.distortion * _largest_product": "_largest_product"}),
    Mistake("cond(T) lost from Theorem 6", "thm3.cond", ACCURACY, {"self.distortion * _largest_sum": "_largest_sum"}),
    Mistake("C halved in Theorem 3", "thm3.sharp", ACCURACY, {"return distance * minimum": "return distance / 2 * minimum"}),
    Mistake("C halved in Theorem 6", "thm3.sharp", ACCURACY, {"self.ball_factor(distance)])": "self.ball_factor(distance)]) / 2"}),
    Mistake("Ψ_j of a block for the block of Ψ in (61)", "thm11.left", FLOWS, {COMPARED: "analysis(self.model, bdiag(self.exact, self.model.states))"}),
    Mistake("the uncoupled flow for the Kalman filter in (61)", "thm11.left", FLOWS, {COMPARED: "analysis(self.model, self.reference)", "self.ensemble - self.exact": "self.ensemble - self.reference"}),
    Mistake("the analysis term lost from (61)", "thm11.left", FLOWS, {" + self.largest_block(analysed)": ""}),
    Mistake("the term in ε lost from (61)", "thm11.bound", LOCAL, {"z0 / self.theta + epsilon / self.epsilon": "z0 / self.theta"}),
    Mistake("the transient lost from (197) and (219)", "thm45.geo", LOCAL, {"self.C * z0 * self.growth**-s + lasting": "lasting"}),
    Mistake("N for N - 1 in the sample covariance", "alg1.gain", "ensemble", {"anomalies.T / (self.N - 1)": "anomalies.T / self.N"}),
    Mistake("r_eff lost from (18)", "prop33.const prop33.exact prop33.cov", "sampling", {"x = (r_eff + log(4 / delta))": "x = (log(4 / delta))"}),
    Mistake("r_u lost from (20)", "cor34", "sampling", {"(r_eff + r_u + log": "(r_eff + log"}),
    Mistake("row sums alone in the loc norm", "norm.loc", "blocks", {", norms.sum(axis=-2).max(axis=-1)]": "]"}),
    Mistake("the factor 2 lost from the defect (179)", "thm51.error", MAJORANT, {"e * (2 * reference.a + e)": "e * (reference.a + e)"}),
    Mistake("the forecast for the analysis in G^(1)", "prop10.lyap", "closed_forms/coupled", {"model.coupling @ centre.Psi": "model.coupling @ centre.P"}),
    Mistake("R for S_t in the mean error", "thm14.gauss thm14.two", "closed_forms/localized_flow", {"innovation_covariance(model, P_t) @": "model.R @"}),
    Mistake("c_o lost from the constants of Theorem 40", "thm40", UNIFORM, {"(1 + b.w * self.p_bar) / b.c_o": "1 + b.w * self.p_bar"}),
]

_CONSTANTS_OF_LAWS = [
    ("Theorem 3", "thm3.law", "covariance_error(Pair(flow, flow, root @ (G + G.T) @ root / sqrt(2)))"),
    ("Theorem 6", "thm6.law", "trace(B @ ((1 + trace"),
    ("Theorem 9", "thm9.threshold", "(a - 1) * kernel_normalizer(alpha)"),
    ("Theorem 11, sampling", "thm11.law_sampling", "(a**2 - 1) * (1 + a**-4)"),
    ("Theorem 11, median", "thm11.law_sampling", "2 * sqrt(log(J) / (N - 1))"),
    ("Theorem 11, bias", "thm11.law_bias", "self.kernel.sum(axis=-1).max()"),
    ("Theorem 14", "thm14.law", "matrix(np.kron(laplacian"),
]
SCALED_LAWS = [
    Mistake(f"the law of {name}, times {factor}", near, LAWS, {formula: f"{factor} * {formula}"})
    for name, near, formula in _CONSTANTS_OF_LAWS
    for factor in (0.5, 2)
]
# fmt: on

GROUPS = {"in-view": IN_VIEW, "laws": SCALED_LAWS}
