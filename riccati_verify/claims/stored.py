"""Opening what earlier releases stored about our claims: ids that are gone, and renamed inputs and readings."""

from msgspec.structs import replace

from riccati_verify.evidence.records import CaseFile, Saved, SavedMatrix, SavedSequence, SavedSystem

# These compared one of our formulas with a second writing of it, and are now unit tests.
RETIRED = frozenset(
    {"prop33.budget", "lem36.budget", "lem54.budget", "ref.tail"}
    | {"thm45.level", "thm51.thresholds", "thm51.proof_constants"}
)

# Release 0.2.0 packed these inputs into one tuple: its name, the names of its items, and the claims that took it.
_PACKED = [
    (
        "setting",
        ("starts", "fraction", "offset", "tilt", "correlation"),
        {"thm11.bound", "thm11.sampled", "rem12.correlated", "thm14.bound", "lem55.moment", "lem57.stability"}
        | {"thm51.invariance", "thm51.error", "thm51.geometric", "thm51.proof", "thm51.gain_analysis"}
        | {"prop56.sampling", "prop56.localization"},
    ),
    ("block", ("a", "h", "R"), {"thm14.sharp", "thm45.sharp", "lem46.sharp", "thm51.sharp"}),
]
# These called the name of their norm `sharp`.
_SHARP = {"thm9.unique", "thm9.convergence", "thm45.gain_analysis", "cor49.stability", "lem46.bounds"} | {
    *("lem46.consistency", "lem47.contraction", "lem47.consistency", "lem47.tube")
}
# These read their time from the number of observations.
_TIMED = {"prop17.mean-error", "prop38.centered", "prop38.analysis"}
# These refuted a reading that the paper's text does not bear. Their saved cases are now ordinary ones.
_WITHDRAWN = {"rem12.correlated", "rem16.persistent", "lem55.moment", "eq92.defect"}
_REWORDED = {
    ("asm1.persistent-direction", "without detectability the error grows with time"): (
        "time-uniform accuracy needs every persistent direction to be observed"
    )
}


def migrated(saved: CaseFile) -> CaseFile:
    """The same case with the inputs that its claim takes today. Any other case comes back unchanged."""
    values: dict[str, Saved] = dict(saved.values)
    for packed, names, ids in _PACKED:
        if saved.claim in ids and isinstance(old := values.get(packed), SavedSequence) and len(old.items) == len(names):
            del values[packed]
            values |= zip(names, old.items, strict=True)
    if saved.claim in _SHARP and "sharp" in values:
        values["norm_name"] = values.pop("sharp")
    if saved.claim in _TIMED and isinstance(data := values.get("observations"), SavedSequence):
        values.setdefault("t", len(data.items) - 1)
    if saved.claim == "lem28.variational" and isinstance(system := values.get("system"), SavedSystem):
        r_s, r_u = len(system.A.rows) - system.r_u, min(system.r_u, len(system.A.rows))
        values.setdefault("step", SavedMatrix((max(r_s, 0), r_u), [["1"] * r_u] * r_s))  # it was fixed at this
    variant = None if saved.claim in _WITHDRAWN else _REWORDED.get((saved.claim, saved.variant or ""), saved.variant)
    return replace(saved, values=values, variant=variant)
