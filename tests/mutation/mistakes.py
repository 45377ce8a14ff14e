"""Mistakes of the kind that people make in a statement or a derivation, as edits of our source.

Each makes a formula false. All are model-written. The claims were written with `IN_VIEW` in view. `HELD_OUT` was written
after the claims were final, so its first score shows whether their power carries over; docs/measurements.md gives it.
Four claims were then strengthened against what had escaped.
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

HELD_OUT = [
    Mistake("the analysis closed loop for the forecast one in (63)", "prop18.closed", "riccati", {"system.A @ analysis_factor(system, P, K)": "analysis_factor(system, P, K) @ system.A"}),
    Mistake("A for A' in the Gramian (68)", "prop18.riccati", "riccati", {"system.A.T @ O @ system.A": "system.A @ O @ system.A.T"}),
    Mistake("the stable rank for the effective rank (17)", "eq17 eq59 prop33 cor34 prop50 cor52", "riccati", {"trace(P) / norm(P)": "trace(P @ P) / norm(P) ** 2"}),
    Mistake("P restricted to U for P_uu", "asm1.unstable-rank asm1", "system", {"W = self.T_inv[self.u, :]": "W = self.T[:, self.u].T"}),
    Mistake("the factor 2 lost from (19)", "prop33 thm6.prob thm6.dim", "sampling", {"sqrt(2 * log(4 / delta) / N)": "sqrt(log(4 / delta) / N)"}),
    Mistake("the linear term lost from (18)", "prop33", "sampling", {"(sqrt(x) + x)": "sqrt(x)"}),
    Mistake("the log term lost from (158)", "prop33.exact prop33.small", "sampling", {"(sqrt(r_u) + sqrt(2 * log(4 / delta)))": "sqrt(r_u)"}),
    Mistake("N degrees of freedom in (154)", "lem32", "sampling", {"rng.chisquare(n - np": "rng.chisquare(N - np"}),
    Mistake("the Schur term lost from Q_t of (116)", "lem26", "factorization", {"self.O_uu - self.O_us @ self.C_s @ self.O_us.T": "self.O_uu"}),
    Mistake("p and p̄ swapped in the bound of Lemma 25", "lem25", "constants/covariance_class", {"(self.p_bar / self.p - 1)": "(1 - self.p / self.p_bar)"}),
    Mistake("the square lost from C_Ψ of (168)", "lem35", "constants/lipschitz", {"smallest_eigenvalue(system.R)) ** 2": "smallest_eigenvalue(system.R))"}),
    Mistake("|H|² for |H|³ in C_K of (168)", "lem35", "constants/lipschitz", {"h**3": "h**2"}),
    Mistake("1 - β² for 1 - β in (172)", "lem36 prop20", "constants/mean_errors", {"sqrt(self.tau) / (1 - beta)": "sqrt(self.tau) / (1 - beta**2)"}),
    Mistake("the norm for the trace in ξ̄", "thm6", ACCURACY, {"gaussian_scale(trace(flow.information)": "gaussian_scale(norm(flow.information)"}),
    Mistake("d_s lost from the repair of Theorem 6", "thm6.both thm6.dim thm6.rep thm6.prob", ACCURACY, {"(sqrt(d_s) + sqrt(2 * x))": "sqrt(2 * x)"}),
    Mistake("the centre counted twice in Z_α", "kernel", "blocks", {"2 * zeta(alpha) - 1": "2 * zeta(alpha)"}),
    Mistake("the decay norm taken to be submultiplicative", "lem37", MAJORANT, {"else 2**self.alpha * self.Z": "else number(1)"}),
    Mistake("the Gronwall bound of Lemma 48 cut at first order", "asm8.coupled_det cor49 lem57 thm14.sharp", MAJORANT, {"(eta * u[i])": "(eta * betas[i])"}),
    Mistake("the first block for the worst in (58)", "prop50", LOCAL, {"N, delta) for P in starts)": "N, delta) for P in starts[:1])"}),
    Mistake("the forecast's factor A lost from (103)", "thm14.bound thm14.sharp", LOCAL, {"(self.reference.a + self.ensemble.e) ** 2 * drive[s]": "drive[s]"}),
    Mistake("log J lost from Lemma 54", "lem54", "constants/gaussian_maximum", {"log_count(J) + maximum": "maximum"}),
    Mistake("half the gain for the local square root", "alg2.transform", "localized", {"S + square_root(S)": "2 * S"}),
    Mistake("D for A in the forecast (176)", "alg2.closed", "closed_forms/localized_flow", {"model.A @ local_analysis(model, P) @ model.A.T": "model.D @ local_analysis(model, P) @ model.D.T"}),
    Mistake("the two terms of (46) taken to be equal", "prop10", "closed_forms/coupled", {"half + half.T": "2 * half"}),
    Mistake("κ_sp lost from the constants of Theorem 40", "thm40 prop58.unif", UNIFORM, {"b.kappa * (f": "(f"}),
    Mistake("a term lost from the law of Theorem 6", "thm6.law", LAWS, {" + P0 @ information @ P0": ""}),
    Mistake("the coupling for its Laplacian in the law of Theorem 14", "thm14.law", LAWS, {"np.diag(self.kernel.sum(axis=-1)) - self.kernel": "self.kernel"}),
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

GROUPS = {"in-view": IN_VIEW, "held-out": HELD_OUT, "laws": SCALED_LAWS}
