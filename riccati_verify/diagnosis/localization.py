"""Assumptions 7 and 8 for a model with block sizes."""

from functools import cached_property

import numpy as np

from riccati_verify.arithmetic import Array, matrix
from riccati_verify.diagnosis.assumptions import Assumptions
from riccati_verify.diagnosis.balls import absolute_norm
from riccati_verify.diagnosis.faint import FaintEntries, robust_findings
from riccati_verify.diagnosis.model import Model
from riccati_verify.diagnosis.records import AssumptionFinding, AssumptionVerdict, Localization, Mode
from riccati_verify.diagnosis.steady import split
from riccati_verify.errors import InputError
from riccati_verify.theory.blocks import Partition, bdiag, block_norms, decay_norm, kernel_normalizer, partition
from riccati_verify.theory.constants.localized_accuracy import Thresholds
from riccati_verify.theory.constants.majorant import BlockNorm
from riccati_verify.theory.constants.reference import reference_constants

_MOST_PADDED_STATES = 6000
_TIE = 1e-8
_WORST_FIRST: tuple[AssumptionVerdict, ...] = ("fails", "undecided", "holds")


class BlockStructure:
    def __init__(self, model: Model, blocks: list[int], obs_blocks: list[int], alpha: float) -> None:
        if len(blocks) * max(blocks) > _MOST_PADDED_STATES:
            raise InputError(f"the number of blocks times the largest size may be at most {_MOST_PADDED_STATES}")
        self.model, self.alpha = model, alpha
        self.states, self.sensors = partition(blocks), partition(obs_blocks)

    @cached_property
    def local_models(self) -> list[Model]:
        """The diagonal blocks of one step. An exponential has errors in proportion to its argument."""
        model, A = self.model, self.model.system.A.entries
        uncertainty = model.uncertainty * max(1, (model.dt or 0) * absolute_norm(model.dynamics.A))
        return [
            Model(
                A[j, j], model.H[k, j], model.R[k, k], model.P0[j, j], None, uncertainty, noise_level=model.noise_level
            )
            for j, k in zip(self.states, self.sensors, strict=True)
        ]

    def examine(self) -> Localization:
        A = self.model.system.A
        coupling = A - bdiag(A, self.states)
        epsilon = float(kernel_normalizer(self.alpha) * decay_norm(coupling, self.alpha, self.states))
        local = [Assumptions(model) for model in self.local_models]
        blocks = zip(local, self.states, self.sensors, strict=True)
        by_block = [robust_findings(assumptions, j.start, k.start) for assumptions, j, k in blocks]
        faint = FaintEntries(self.model, ("H", "R", "P0"))
        sensors, start = (
            faint.compare(name, find(self.model), find(faint.zeroed))
            for name, find in (
                ("local_observations", self._local_observations),
                ("uncorrelated_start", self._uncorrelated_start),
            )
        )
        findings = {"local_observations": sensors, "weak_coupling": _weak_coupling(epsilon)}
        findings |= {name: self._uniformly([found[name] for found in by_block]) for name in by_block[0]}
        findings["uncorrelated_start"] = start
        return Localization(
            J=len(self.states),
            alpha=self.alpha,
            epsilon=epsilon,
            assumptions={name: finding.verdict for name, finding in findings.items()},
            findings=findings,
            r_u=[assumptions.modes.r_u for assumptions in local],
            coupling_decay=self.decay(A.entries),
        )

    def decay(self, M: Array) -> list[float]:
        """The largest block norm at each distance from the diagonal."""
        norms = block_norms(matrix(M), self.states)
        return [float(np.maximum(norms.diagonal(k), norms.diagonal(-k)).max()) for k in range(len(norms))]

    def certified_epsilon(self) -> float:
        """The ε_0 of Theorems 11 and 14, by our constants."""
        blocks = [split(local.system) for local in self.local_models]
        reference = reference_constants(blocks, [matrix(local.P0) for local in self.local_models])
        return float(Thresholds(reference, BlockNorm("loc", self.alpha)).epsilon)

    def _local_observations(self, model: Model) -> AssumptionFinding:
        for name, M, columns in (("H", model.H, self.states), ("R", model.R, self.sensors)):
            if entry := _outside_blocks(M, self.sensors, columns):
                return AssumptionFinding(
                    "fails", f"{name}{entry} joins two blocks.", "Algorithm 2 is not defined for this model."
                )
        return AssumptionFinding("holds", "H and R are block diagonal.")

    def _uncorrelated_start(self, model: Model) -> AssumptionFinding:
        if entry := _outside_blocks(model.P0, self.states, self.states):
            return AssumptionFinding(
                "fails", f"P0{entry} joins two blocks.", "Theorem 11 asks for a block-diagonal P0."
            )
        return AssumptionFinding("holds", "P0 is block diagonal.")

    def _uniformly(self, findings: list[AssumptionFinding]) -> AssumptionFinding:
        """With finitely many blocks, what holds in each holds uniformly."""
        verdicts = [finding.verdict for finding in findings]
        worst = next(verdict for verdict in _WORST_FIRST if verdict in verdicts)
        if worst == "holds":
            return AssumptionFinding("holds", "In every block.")
        first = verdicts.index(worst)
        found, offset = findings[first], self.states[first].start
        modes = [Mode(m.real, m.imaginary, m.modulus, [offset + state for state in m.states]) for m in found.modes]
        where = f"In {verdicts.count(worst)} of {len(verdicts)} blocks, first in block {first + 1}."
        return AssumptionFinding(worst, f"{where} {found.reason}", modes=modes)


def _weak_coupling(epsilon: float) -> AssumptionFinding:
    if abs(epsilon - 1) <= _TIE:
        return AssumptionFinding("undecided", "The least ε in (27) is within rounding of its limit 1.")
    if epsilon < 1:
        return AssumptionFinding("holds", f"(27) holds with ε = {epsilon:.4g}.")
    return AssumptionFinding(
        "fails", f"(27) needs ε = {epsilon:.4g}, and allows 1.", "Try larger blocks, or a smaller α or step."
    )


def _outside_blocks(M: Array, rows: Partition, columns: Partition) -> tuple[int, int] | None:
    """The first nonzero entry outside the diagonal blocks, numbered from 1."""
    outside = M != 0
    for j, k in zip(rows, columns, strict=True):
        outside[j, k] = False
    return next(((int(i) + 1, int(j) + 1) for i, j in np.argwhere(outside)[:1]), None)
