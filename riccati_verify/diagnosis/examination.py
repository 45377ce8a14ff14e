"""Every figure that is defined for a model, gathered into one record."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from math import ceil, log

import numpy as np

from riccati_verify.arithmetic import Array, matrix
from riccati_verify.diagnosis.assumptions import Assumptions
from riccati_verify.diagnosis.balls import symmetric_eigenvalues
from riccati_verify.diagnosis.constants import direct_constants, supremum_constants
from riccati_verify.diagnosis.faint import robust_findings
from riccati_verify.diagnosis.flow import Flow
from riccati_verify.diagnosis.local_simulation import Blocks, LocalExperiment
from riccati_verify.diagnosis.localization import BlockStructure
from riccati_verify.diagnosis.model import Model
from riccati_verify.diagnosis.records import Diagnosis, Localization, ModelSummary, ProcessNoise, Settings
from riccati_verify.diagnosis.simulation import GlobalExperiment
from riccati_verify.diagnosis.sizing import size_ensemble
from riccati_verify.diagnosis.steady import split, steady_state
from riccati_verify.errors import InputError
from riccati_verify.report.files import now, versions
from riccati_verify.theory.constants.trajectories import Trajectory
from riccati_verify.theory.sampling import size_threshold

LARGE, LARGEST_IN_FULL = 300, 1000  # states
_SUPREMA_WORK = 1e6  # steps to forget, times states squared


class Examination:
    """Making one finds the verdicts; `complete` adds the figures, which take longer."""

    def __init__(self, model: Model, summary: ModelSummary, settings: Settings) -> None:
        if settings.full and summary.d > LARGEST_IN_FULL:
            raise InputError(f"--full is limited to {LARGEST_IN_FULL} states, and the model has {summary.d}")
        self.model, self.settings, self.d = model, settings, summary.d
        self.structure = None
        if model.blocks and model.obs_blocks:
            self.structure = BlockStructure(model, model.blocks, model.obs_blocks, settings.alpha)
        started, assumptions = now(), Assumptions(model)
        findings, self.modes = robust_findings(assumptions), assumptions.modes
        self.holds = {name for name, finding in findings.items() if finding.verdict == "holds"}
        self.steady: dict[str, Array] = {}

        multipliers = self.modes.dynamics.multipliers(self.modes.eigenvalues)
        moduli, hyperbolic = abs(multipliers), "hyperbolic" in self.holds
        model.refuse_overflow(multipliers)
        rate = float(np.minimum(moduli, 1 / moduli).max())
        self.record = Diagnosis(
            started=started,
            versions=versions(),
            model=summary,
            settings=settings,
            assumptions={name: finding.verdict for name, finding in findings.items()},
            findings=findings,
            r_u=self.modes.r_u,
            modes_near_circle=int(self.modes.near.sum()),
            r_eff=float(np.trace(model.P0) / symmetric_eigenvalues(model.P0)[-1]) if model.P0.any() else None,
            spectral_radius=float(moduli.max()),
            spectral_gap=0 if findings["hyperbolic"].verdict == "fails" else float(abs(moduli - 1).min()),
            forgetting_rate=rate if hyperbolic else None,
            half_life=(log(1 / 2) / log(rate) if rate else 0) if hyperbolic and rate < 1 else None,
            spectrum=[(z.real, z.imag) for z in multipliers.tolist()],
        )

    @property
    def _has_steady_state(self) -> bool:
        return "detectable" in self.holds and (self.model.Q is not None or "hyperbolic" in self.holds)

    @property
    def files(self) -> list[str]:
        """Those that the report may have, beside report.json."""
        return ["report.html", *["steady.npz"] * self._has_steady_state]

    def complete(self) -> Diagnosis:
        record = self.record
        record.notes += self._remarks()
        with self._attempt("steady covariance"):
            self._add_steady_state()
        if self.structure:
            record.localization = self.structure.examine()
            if self.steady:
                record.localization.steady_decay = self.structure.decay(self.steady["forecast_covariance"])
        if self.model.Q is not None:
            self._add_process_noise(self.model.Q)
            return record
        if len(self.holds) == len(record.assumptions):
            record.members_by_theory = 1 + ceil(size_threshold(record.r_eff, record.r_u, self.settings.delta))
        if self.d > LARGE and not self.settings.full:
            advice = "; --full adds them" * (self.d <= LARGEST_IN_FULL)
            record.notes.append(
                f"No simulated ensemble size: above {LARGE} states, it and the constants are left out{advice}."
            )
            return record
        with self._attempt("simulated ensemble size"):
            record.ensemble = size_ensemble(GlobalExperiment(self._flow, self._least, self.settings), self.settings)
        if self.structure and record.localization:
            self._add_localization(self.structure, record.localization)
        if record.members_by_theory:
            with self._attempt("further constants"):
                self._add_constants(record.members_by_theory)
        return record

    @contextmanager
    def _attempt(self, figure: str) -> Iterator[None]:
        """If a figure cannot be computed, note why and go on with the others."""
        try:
            yield
        except (np.linalg.LinAlgError, ZeroDivisionError):
            self.record.notes.append(f"No {figure}: the scales of A, H, R and P0 are too far apart for float64.")
        except (ArithmeticError, InputError) as cause:
            self.record.notes.append(f"No {figure}: {cause}.")

    def _remarks(self) -> Iterator[str]:
        summary, values = self.record.model, self.modes.eigenvalues
        if "R" not in summary.origins:
            yield "R was not given and is taken as the identity. Covariances, gains and ensemble sizes depend on it."
        if "P0" not in summary.origins:
            yield "P0 was not given and is taken as the identity. Its verdict, r_eff and ensemble sizes depend on it."
        if summary.dt is None and abs(values).max() > 2 and np.mean(values.real < 0) >= 0.75:
            yield "The eigenvalues look like those of continuous time. If so, pass --dt in place of --discrete."
        if summary.dt is not None and abs(values).max() < 1.5 and values.real.min() > 0:
            yield "The eigenvalues look like those of discrete time. If so, pass --discrete in place of --dt."
        if names := summary.state_names:
            listed = ", ".join(names[:8]) + ", ..." * (len(names) > 8)
            yield f"Columns count by position, whatever their header: the states are taken as {listed}."
        if "E" in summary.origins:
            yield f"{summary.origins['E']} is taken as a mass matrix. If it is an ensemble, say, pass --use E=none."

    def _add_steady_state(self) -> None:
        if self._has_steady_state:
            found, self.record.steady_covariance = steady_state(self.model, self.modes)
            self.steady = {"forecast_covariance": found.P, "gain": found.K}

    def _add_process_noise(self, Q: Array) -> None:
        """Remark 4. A matrix of rank N - 1 misses the N-th largest eigenvalue of anything that dominates Q."""
        values, N = symmetric_eigenvalues(Q)[::-1].clip(0), self.settings.members
        at_members = None if N is None else float(values[N - 1]) if len(values) >= N else 0
        self.record.process_noise = ProcessNoise(float(values[-1]), at_members)

    @property
    def _least(self) -> int:
        """A smaller ensemble cannot span the unstable subspace."""
        return max(self.modes.r_u + 1, 2)

    @cached_property
    def _flow(self) -> Flow:
        if not {"detectable", "initial_covariance"} <= self.holds or not self.model.P0.any():
            raise ArithmeticError(
                "it needs a model that is proved detectable, and a P0 that is proved to cover the growing modes"
            )
        return Flow(self.model.system, self.model.P0, self.settings.effort)

    def _add_localization(self, structure: BlockStructure, found: Localization) -> None:
        if all(verdict == "holds" for verdict in found.assumptions.values()):
            with self._attempt("certified range of ε"):
                found.certified_epsilon = structure.certified_epsilon()
                found.in_certified_range = found.epsilon <= found.certified_epsilon
        if found.assumptions["local_observations"] != "holds" or self.record.ensemble is None:
            return
        blocks = Blocks(self.model.system, structure.states, structure.sensors)
        system, P0, settings = self.model.system, self.model.P0, self.settings
        with self._attempt("ensemble size with localization"):
            least, forgotten = max(*found.r_u, 1) + 1, self._flow.times[-1]
            local = LocalExperiment(system, P0, blocks, least, forgotten, found.epsilon, settings)
            if not np.isfinite(local.floor):
                raise ArithmeticError("the localized filter diverges")
            found.bias, unsettled = local.floor, f"localized filter had not settled after {local.horizon:,} steps"
            if not local.settled:
                self.record.notes.append(f"The {unsettled}, so its bias may be larger. --full runs longer.")
            if local.floor < settings.tolerance < local.floor + local.to_come:
                raise ArithmeticError(f"the {unsettled}, and its bias may yet exceed the tolerance")
            found.with_localization = size_ensemble(local, settings)
        if found.with_localization:
            with self._attempt("ensemble size for the error (61) without localization"):
                unlocalized = GlobalExperiment(Flow(system, P0, settings.effort, blocks.largest), self._least, settings)
                found.without_localization = size_ensemble(unlocalized, settings)

    def _add_constants(self, N: int) -> None:
        flow = Trajectory.of(split(self.model.system), matrix(self.model.P0))
        self.record.constants += direct_constants(flow, N, self.settings.delta)
        steps = 8 * (self.record.half_life or 0) + 32
        if steps * self.d**2 > _SUPREMA_WORK and not self.settings.full:
            raise ArithmeticError(
                "those that are suprema over all time would be slow for this model; --full tries them"
            )
        for constant in supremum_constants(flow):  # one at a time, to keep those before a failure
            self.record.constants.append(constant)
