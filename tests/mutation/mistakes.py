"""Mistakes of the kind that people make in a statement or a derivation, as edits of our source.

Each makes a formula false, and a comment may say why. All are model-written. The claims were written or strengthened with
`IN_VIEW` in view. `HELD_OUT` was written without sight of the claims, and not seen until they were final, so its first
score shows whether their power carries over. docs/measurements.md gives that score.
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
    Mistake("one side of the chain lost from the tail of ω_α", "kernel lem37 asm7", "blocks", {"return 2 * (number(1) + distance)": "return (number(1) + distance)"}),  # α = 2, distance 0: the sum is 1.29 > 1
    Mistake("the term E² lost from the steady bias of Theorem 9 on a symmetric chain", "thm9 thm45 asm7", "closed_forms/chains", {"bias: Matrix = 2 * a * E + E @ E": "bias: Matrix = 2 * a * E"}),  # P∞ is A² - I
    Mistake("the term E Ψ E' lost from the defect in (209)", "thm45 lem46 thm9", "closed_forms/coupled", {"cross + cross.T + E_Psi @ model.E.T": "cross + cross.T"}),  # the identity is off at order ε²
    Mistake("D for A on the gain error in the closed loop of Corollary 49", "cor49 thm45 thm9", "closed_forms/coupled", {"model.A @ self.gain @ model.H": "model.D @ self.gain @ model.H"}),  # loses E (K - K⁰) H
    Mistake("one factor I - K H for two in the sampling law of Theorem 11", "thm11", LAWS, {"(1 + a**-4)": "(1 + a**-2)"}),  # the derivative of Ψ is a^-4
    Mistake("the forecast for the analysis in the bias law of Theorem 11", "thm11 thm14", LAWS, {"self.link @ self.steady.Psi @": "self.link @ self.steady.P @"}),  # a scalar response of 2a³ for 2a
    Mistake("the cross-covariances dropped from the analysis (55)", "alg2 prop38 thm11", "closed_forms/localized_flow", {"(M @ P @ M.T)": "(M @ bdiag(P, model.states) @ M.T)"}),  # the ensemble keeps M_j P_jk M_k'
    Mistake("the ensemble's innovation covariance for the Kalman filter's in (102)", "thm14 lem55", "closed_forms/localized_flow", {"innovation_covariance(model, P_t)": "innovation_covariance(model, P_N_t)"}),  # the innovations are those of the exact filter
    Mistake("the largest eigenvalue of (P0)_uu for the least in (161)", "cor34 thm3 thm6", ACCURACY, {"smallest_eigenvalue(system.unstable_block(P0))": "norm(system.unstable_block(P0))"}),  # samples from diag(1, 1/100) leave the class
    Mistake("B_t(P0) for B_t(P0^N) in the constant of Theorem 3", "thm3", ACCURACY, {"_largest_product(self.common_class, self.flow)": "_largest_product(self.flow, self.flow)"}),  # fails for the sample P0/4 of a small scalar P0
    Mistake("one propagator for two in the limiting constant of (21)", "thm3", ACCURACY, {"return _largest_product(self.flow, self.flow)": "return _largest_sum(self.flow)"}),  # too small once |B_t| > 1
    Mistake("ν at P∞ for ν at P0 in the ball of Theorems 3 and 6", "thm3 thm6", ACCURACY, {"eta = self.flow.nu * distance": "eta = self.flow.steady.nu * distance"}),  # fails for a sample below a small scalar P0
    Mistake("r_eff lost from the repair of Theorem 6", "thm6", ACCURACY, {"(sqrt(r_eff) + sqrt(2 * x))": "(1 + sqrt(2 * x))"}),  # D ξ across ξ grows like √r_eff
    Mistake("√(1 + f²) for the norm of the shear in Lemma 25", "lem25 lem28", "constants/covariance_class", {"(self.tilt + sqrt(self.tilt_squared + 4)) / 2": "sqrt(self.tilt_squared + 1)"}),  # at f = 1 the norm is 1.62 > 1.41
    Mistake("p̄ for p in the prior information of Lemma 30", "lem30 thm19", "constants/covariance_class", {"prior = 1 / self.p +": "prior = 1 / self.p_bar +"}),  # fails at t = 0 for P = p I with no stable part
    Mistake("p I taken to lie below the unstable part of the class in Theorem 19", "thm19 riccati", "constants/covariance_class", {"a = self.p / (1 + self.p * self.tilt_squared / where(e > 0, e, 1))": "a = self.p"}),  # not below the tilted member p [1; F] [1; F]'
    Mistake("q lost from the moment bound of Lemma 54", "lem54 lem55", "constants/gaussian_maximum", {"maximum([number(1), q / 2])": "number(1)"}),  # Gaussian moments grow like √q
    Mistake("|(I + X Y)^-1| ≤ 1 in (126), as if X and Y commuted", "lem28 lem35 thm19", "constants/lipschitz", {"1 + where(a <= 1, a / (1 + a), sqrt(a) / 2)": "1 + 0 * a"}),  # it grows like √a for oblique rank-one X and Y
    Mistake("the linear term of (58) ignored in the constant of Corollary 52", "cor52 thm11", LOCAL, {"((1 + sqrt(1 + 4 * kappa)) / (2 * kappa)) ** 2": "1 / kappa**2"}),  # gives κ + κ² for κ
    Mistake("the fastest block for the slowest in the rate of (225)", "thm51", LOCAL, {"minimum(growths) ** -2": "maximum(growths) ** -2"}),  # the slowest block decays at its own rate
    Mistake("the Kalman filter's bias lost from Γ^loc of (237)", "prop56 thm14", LOCAL, {" + self.exact.gain_error(self.exact.level)": ""}),  # an aligned chain has twice the remaining term
    Mistake("one step's forcing for its sum over time in (197) and (219)", "thm51 thm45", LOCAL, {"self.majorant.reference.Lambda * self.majorant.g0": "self.majorant.g0"}),  # a slow aligned chain accumulates Λ g0
    Mistake("1/N for 1/√N in (62)", "thm14", LOCAL, {"sqrt(r.p / N)": "sqrt(r.p) / N"}),  # at z0 = ε = 0 the initial deviation is √(p/N)
    Mistake("the term in ε² lost from the forcing of Theorem 45", "thm45 thm9 lem46", MAJORANT, {"r.psi * e * (2 * r.a + c * e)": "r.psi * e * 2 * r.a"}),  # a long positive chain attains ψ (2ae + e²)
    Mistake("the Neumann bound of Lemma 46 with the wrong sign", "thm45 lem46 thm51 prop44", MAJORANT, {"return z / (1 - self.cw * z)": "return z / (1 + self.cw * z)"}),  # a scalar Z = -z attains z / (1 - wz)
    Mistake("the square lost from the peak of β_n in the level of Theorem 45", "thm45 thm51 thm11", MAJORANT, {"self.z0 * self.reference.peak**2": "self.z0 * self.reference.peak"}),  # a small z0 grows by the square of a peak above 1
    Mistake("H' S^-1 H for H' S^-1 in the gain error of Theorems 45 and 51", "thm45 thm51 prop56 thm14", MAJORANT, {"self.reference.f * self.reference.k * self.n(z)": "self.reference.f * self.reference.w * self.n(z)"}),  # too small on a scalar block with H < 1
    Mistake("the coupling lost from the change of the closed loop in Corollary 49", "cor49 lem57 thm9 thm14", MAJORANT, {"self.e * self.analysis_factor(z) + self.reference.b": "self.reference.b"}),  # at Z = 0 the change is E (I - K H)
    Mistake("the supremum τ_ι of (169) taken at time 0 only", "lem36 prop20", "constants/mean_errors", {"flow.largest(lambda system, P: trace(innovation_covariance(system, P)), resolution)": "trace(innovation_covariance(flow.system, flow.P))"}),  # S_t grows from a small P0
    Mistake("the tail lost from the sums of β_n in Theorem 45", "ref thm45 thm9", "constants/reference", {"head[:-1].sum(axis=0) / (1 - head[-1])": "head.sum(axis=0)"}),  # a truncated geometric series
    Mistake("the products of (188) taken from time 0 only", "ref thm45 cor49 lem57", "constants/reference", {"norm(products).max(axis=0)": "norm(products)[0]"}),  # a later start can give a larger product
    Mistake("one closed loop for two in the tail bound of Theorem 19", "fixedpoint thm19 ref", "constants/settling", {"beta**2 * excess * distance": "beta * excess * distance"}),  # a non-normal B∞ stretches a small distance by β²
    Mistake("the midpoint taken to bound the propagators in (78)", "thm19 thm3", "constants/trajectories", {"(norm(high.B + low.B) + sqrt(spread)) / 2": "norm(high.B + low.B) / 2"}),  # the lowest scalar member exceeds the average
    Mistake("one resolvent for two in L_K of (204)", "lem46", "constants/tubes", {"4 * self.reference.f * self.reference.k": "2 * self.reference.f * self.reference.k"}),  # a scalar block attains 4fk at the tube's lower edge
    Mistake("the stable rate forgotten in ρ_B of Theorem 40", "thm40 prop58", UNIFORM, {"(1 + maximum([self.gamma_s, self.gamma_u])) / 2": "(1 + self.gamma_u) / 2"}),  # diag(4, 0.9) decays at 0.9 > 0.625
    Mistake("the observations lost from the lower end of (181)", "thm40 prop58", UNIFORM, {"(1 / self.p + past**2)": "(1 / self.p)"}),  # a large scalar start falls below p
    Mistake("N for N - 1 in the gain of Algorithm 1", "alg1 prop17 alg2", "ensemble", {"(ensemble.N - 1) * system.R": "ensemble.N * system.R"}),  # no longer K(P^N)
    Mistake("the factors of C_s in (116) in reverse order", "lem26 lem28", "factorization", {"C_s = self.Lambda_inv @ self.factors.S_c": "C_s = self.factors.S_c @ self.Lambda_inv"}),  # S_c and O_ss do not commute at r_s = 2
    Mistake("L_F^-1 for L_F' in the Gramian (113)", "lem26 lem27 lem28", "factorization", {"self.factors.L_F.T @ self.O @": "self.factors.L_F_inv @ self.O @"}),  # a similarity for a congruence; differs for F nonzero
    Mistake("G P for P G in the left transform of (51)", "alg2 prop38", "localized", {"P @ H.T @ solve(S + square_root(S), H)": "H.T @ solve(S + square_root(S), H) @ P"}),  # gives M', and M is not symmetric
    Mistake("O_t P for P O_t in (106)", "prop18 fixedpoint lem26", "riccati", {"eye(X.shape[0]) + X @ Y": "eye(X.shape[0]) + Y @ X"}),  # P and O_t do not commute
    Mistake("the square lost from (158)", "prop33 cor34", "sampling", {"/ sqrt(N - 1)) ** 2": "/ sqrt(N - 1))"}),  # for large r_u the least eigenvalue is (1 - √(r_u/N))²
    Mistake("|P0| for its root in (19)", "prop33 thm6 prop20", "sampling", {"sqrt(norm(P0)) * relative_mean_scale": "norm(P0) * relative_mean_scale"}),  # fails for a small P0
    Mistake("the present observation counted in the steady information W", "fixedpoint prop58 thm9", "steady", {"stein(V.T, V.T @ unstable.G @ V)": "stein(V.T, unstable.G)"}),  # gives the analysis variance 1 - a^-2 for a² - 1
]

HELD_OUT = [
    Mistake("the end of the chain for its middle in the constant of (173)", "lem37 kernel", "blocks", {"j = (J - 1 - distances) // 2": "j = 0 * distances"}),  # the middle block of M² is larger
    Mistake("the Kalman filter for the reference flow in (216)", "thm51 thm11", FLOWS, {"self.largest_block(self.ensemble - self.reference)": "self.largest_block(self.ensemble - self.exact)"}),  # their diagonal blocks differ at order ε²
    Mistake("D for A in the forecast of the deviation of Theorem 45", "thm45 thm9", "closed_forms/coupled", {"model.A @ self.analysis @ model.A.T": "model.D @ self.analysis @ model.D.T"}),  # the identity is off at order ε Z
    Mistake("the closed loop transposed in (45)", "prop10 thm9", "closed_forms/coupled", {"stein(model.D @ centre.F, first": "stein((model.D @ centre.F).T, first"}),  # differs for nonsymmetric blocks
    Mistake("N_∞ for N_t in the law of Theorem 6", "thm6", LAWS, {"innovation_information(system, P0, t)": "Trajectory.of(system, P0).information"}),  # at t = 0 the limit is Tr P0
    Mistake("the forecast's factor A lost from the law of Theorem 14", "thm14", LAWS, {"A @ steady.F @ self.response @ steady.weight": "steady.F @ self.response @ steady.weight"}),  # too small by a² on scalar blocks
    Mistake("the Kalman gain for the ensemble's in the closed loop of (101)", "thm14 lem57", "closed_forms/localized_flow", {"model.identity - K_N @ model.H": "model.identity - gain(model, P_t) @ model.H"}),  # differs whenever the gains do
    Mistake("the slower mode's own gain in the mean error of Theorem 14 on two blocks", "thm14 thm11", "closed_forms/two_blocks", {"(2 * (fast**2 - slow))": "(2 * (fast**2 - fast**2 / slow))"}),  # its closed loop is λ₋/λ₊², not 1/λ₋
    Mistake("the factor 2 lost from the upper end of (161)", "cor34 thm3 thm6", ACCURACY, {"2 * norm(system.T_inv) ** 2 * norm(P0)": "norm(system.T_inv) ** 2 * norm(P0)"}),  # half of all scalar samples exceed P0
    Mistake("B_t(P0) for B_t(P0^N) in the constant of Theorem 6", "thm6 thm3", ACCURACY, {"_largest_sum(self.common_class)": "_largest_sum(self.flow)"}),  # the sample P0/4 of a small scalar P0 doubles the peak
    Mistake("the supremum in (22) taken at time 0 only", "thm6 thm3", ACCURACY, {"return _largest_sum(self.flow)": "return self.flow.envelope(self.flow.clock.at(0)).sum"}),  # from a small P0 the mean error first grows
    Mistake("log(8/δ) lost from ξ̄ of Theorem 6", "thm6", ACCURACY, {"sqrt(total) + sqrt(2 * largest * log(8 / delta))": "sqrt(total) + sqrt(2 * largest)"}),  # a fixed level cannot serve every δ
    Mistake("the next forecast for the analysis in the left side of (21)", "thm3", ACCURACY, {"span.then(pair.clock.observation)": "span.then(pair.clock.step)"}),  # off by a² on a scalar system
    Mistake("the term in F lost from (122)", "lem27 lem28", "constants/covariance_class", {"norm(W_us) + self.tilt * norm(O_ss) * norm(V)": "norm(W_us)"}),  # with separate sensors W_us = 0, but F' O_ss is not
    Mistake("the transient lost from p̄_* of (77)", "lem31 thm19", "constants/covariance_class", {"return self.top.ceiling()": "return np.maximum(self.p_bar, norm(self.steady.P))"}),  # a non-normal A_s overshoots both ends
    Mistake("the factor 2 lost from the Gaussian tail in Lemma 54", "lem54 lem55 thm14", "constants/gaussian_maximum", {"sqrt(2 * M * x)": "sqrt(M * x)"}),  # the tail is about e^(-x/2)
    Mistake("γ² for γ in (36)", "asm8 thm40 thm9", "constants/hyperbolicity", {"sqrt(positive_part(1 - 1 / largest))": "positive_part(1 - 1 / largest)"}),  # a scalar m gets the rate m²
    Mistake("λ_max(R) for λ_min(R) in the gain constant of Lemma 35", "lem35 thm19", "constants/lipschitz", {"sqrt(norm(system.G) / smallest_eigenvalue(system.R))": "sqrt(norm(system.G) / norm(system.R))"}),  # fails for H = I, R = diag(1, 100) and a small p̄
    Mistake("the smallest block for the largest in p̄_0 of (60)", "cor52 thm11", LOCAL, {"C_0 * maximum(map(norm, starts))": "C_0 * minimum(map(norm, starts))"}),  # the largest block then has Δ > ϑ
    Mistake("the analysis error lost from the bound on (61)", "thm11 thm51", LOCAL, {"sum(y + self.ensemble.analysis_error(y) for y in self.distances(t))": "sum(self.distances(t))"}),  # at t = 0 and ε = 0 the forecast error alone is z0
    Mistake("the last innovation lost from the analysis mean error of Theorem 14", "thm14", LOCAL, {"self.analysis_factor**2 * forecast + drive": "self.analysis_factor**2 * forecast"}),  # at t = 0 the term Γ S Γ' stays as N grows
    Mistake("ε² for ε in (61) and (62)", "thm11 thm14", LOCAL, {"epsilon / self.epsilon\n": "(epsilon / self.epsilon) ** 2\n"}),  # two blocks have the bias 2ae
    Mistake("the decay norm's 1/Z_α for the row sum in (28)", "asm7 thm45 thm9 thm51", MAJORANT, {"1 - 1 / self.Z if self.name == \"loc\" else 1 / self.Z": "1 / self.Z"}),  # α = 2: a long chain has 0.56 > 0.44
    Mistake("the defect (179) taken at the reference covariance", "thm51 thm11", MAJORANT, {"reference.f**2 * defect": "0 * defect"}),  # correlated blocks above the reference have a larger defect
    Mistake("the forcing damped one step too early in (195)", "prop44 thm45 thm51", MAJORANT, {"squares[: t - s] * forcing": "squares[1 : t + 1 - s] * forcing"}),  # Z_1 is the forcing itself
    Mistake("one factor I - K H for two in the analysis error of Theorems 45 and 51", "thm45 thm51 thm11", MAJORANT, {"self.reference.f**2 * self.n(z)": "self.reference.f * self.n(z)"}),  # too small once |I - K H| > 1
    Mistake("the square of |H| lost from (231)", "lem55 thm14", MAJORANT, {"self.reference.h**2 * z": "self.reference.h * z"}),  # too small on a scalar block with H > 1
    Mistake("B_l for B_l' in the sum ξ_t behind (22)", "thm6 prop18", "constants/mean_errors", {"xi + B.T @ pull": "xi + B @ pull"}),  # B_l is not symmetric
    Mistake("min for max in C_β of (82)", "prop20 lem36", "constants/mean_errors", {"np.maximum(self.mean_term(beta)": "np.minimum(self.mean_term(beta)"}),  # the sum grows like √d_y, and this C_β does not
    Mistake("the suprema of (180) taken at the start and in the limit only", "ref thm45 lem46", "constants/reference", {"maximum([values.max(axis=0), tail])": "maximum([values[0], tail])"}),  # a non-normal block peaks in between
    Mistake("the first block for the worst in the constants of Theorem 45", "ref thm45 thm9 thm51", "constants/reference", {"map(maximum, zip(*(local.suprema() for local in flows.values()), strict=True))": "next(iter(flows.values())).suprema()"}),  # fails when a later block has the larger |A_j|
    Mistake("the analysis term lost from the constant of (21)", "thm3", "constants/trajectories", {"self.forecast * other.forecast + self.analysis * other.analysis": "self.forecast * other.forecast"}),  # a steady scalar has the constant 1 + a^-4
    Mistake("B_t(P) on both sides of (73)", "thm3 thm19 fixedpoint", "constants/trajectories", {"return second.B @ self.D @ first.B.T": "return first.B @ self.D @ first.B.T"}),  # only the linearization
    Mistake("the nonlinear factor lost from θ* of (210)", "lem47", "constants/tubes", {"r.head[self.T] ** 2 / (1 - self.norm.c * r.w * r.Lambda * self.inner_radius)": "r.head[self.T] ** 2"}),  # a scalar start below the steady state contracts less
    Mistake("a^L for a^(2L) in the ceiling of (181)", "thm40 prop58", UNIFORM, {"b.a ** (2 * b.L)": "b.a ** b.L"}),  # a = 3 and a small p̄: the steady variance 8 exceeds about 3
    Mistake("p̄ for p in the top row of Theorem 40", "thm40", UNIFORM, {"(backward / self.p) ** 2": "(backward / self.p_bar) ** 2"}),  # fails for a = 2, p = 1e-9 and p̄ = 1e-3
    Mistake("the square root lost from the transform (16), in its thin form", "alg1 alg2 prop17", "ensemble", {"1 / sqrt(1 + sigma**2) - 1": "1 / (1 + sigma**2) - 1"}),  # a scalar variance becomes P / (1 + P)²
    Mistake("the correction lost from X_22 of (120)", "lem26", "factorization", {"self.Lambda_inv + self.C_s @ self.O_us.T @ solve(self.Theta, self.O_us @ self.Lambda_inv)": "self.Lambda_inv"}),  # not the inverse once O_us is nonzero
    Mistake("A' P A for A P A' in (13)", "prop17 prop18 alg1", "kalman", {"system.A @ P @ system.A.T": "system.A.T @ P @ system.A"}),  # differs for a nonsymmetric A
    Mistake("the factors of (70) in reverse order", "prop18 thm19", "riccati", {"closed_loop(system, P, K) @ product": "product @ closed_loop(system, P, K)"}),  # the closed loops do not commute
    Mistake("the innovation at time t counted in N_t", "fixedpoint thm6 prop18", "riccati", {"shrunk(gramian(system, t), P)": "shrunk(gramian(system, t + 1), P)"}),  # N_0 must be 0
    Mistake("the factor 2 lost from Gordon's bound behind (18)", "prop33", "sampling", {"return 2 * k + k**2": "return k + k**2"}),  # for P0 = I and large d the error is 2k + k²
    Mistake("log(4/δ) lost from (20)", "cor34 cor52 thm3", "sampling", {"(r_eff + r_u + log(4 / delta))": "(r_eff + r_u)"}),  # a fixed N cannot serve every δ
    Mistake("L' for L in the whitened sensors of (51)", "alg2 prop38", "system", {"solve(self.R.cholesky(), self.H)": "solve(self.R.cholesky().T, self.H)"}),  # L'L is not R for correlated noise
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
