"""The most general inputs that meet a family's hypotheses."""

from collections.abc import Callable, Collection, Mapping
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias, cast

from riccati_strategies import AnyBlockModel, AnyMatrix, AnyNumber, AnySystem, AnyTime, EachTime, Hypothesis, InClass
from riccati_verify.arithmetic import Matrix, block, block_diagonal, eye, inv, zeros
from riccati_verify.proofs.checker import terms
from riccati_verify.proofs.checker.rules import Fact, definite, equal, invertible, semidefinite
from riccati_verify.proofs.checker.terms import Term
from riccati_verify.proofs.tracer.symbolic import Symbolic, SymbolicMatrix, axis
from riccati_verify.proofs.tracer.unknowns import MEMBERS, Number, Time, Unknown, Untraceable, size, symbol
from riccati_verify.theory.localized import BlockModel
from riccati_verify.theory.system import SplitSystem

Read: TypeAlias = Callable[[Mapping[str, Any]], Any]  # finds a value in the inputs of a real case


class Setting(NamedTuple):
    """What one trace fixes. None leaves t, J or N unknown; an unknown t is at least `least`."""

    t: int | None = None
    J: int | None = None
    N: int | None = None
    least: int = 0
    split: bool = False  # whether systems have their unstable and stable parts
    epsilon: bool = False  # whether a model has ε and its coupling, and not only their product E


class Data(Unknown):
    """A tuple with one matrix for each time up to an unknown t."""

    __class__ = tuple  # type: ignore[assignment]

    def __init__(self, item: Callable[[Any], Matrix], t: Time) -> None:
        super().__init__("t", "t")
        self._item, self._t = item, t

    def __getitem__(self, index: Any) -> Any:  # type: ignore[override]
        if type(index) is int and index in (0, -1):
            return self._item(self._t if index else 0)
        return self._item(index) if type(index) is Time and index.offset >= 0 else self.refuse()


class Inputs:
    """`values` are the inputs by name, `facts` their hypotheses, and `words` the same for a reader.

    `letters` and `symbols` say where each unknown is found in a real case. Make this while `arithmetic` is in use.
    """

    def __init__(
        self, arithmetic: Symbolic, stated: Mapping[str, Hypothesis], taken: Collection[str], setting: Setting
    ) -> None:
        self.values: dict[str, Any] = {}
        self.facts: list[Fact] = []
        self.words: list[str] = []
        self.letters: dict[Term, Read] = {}
        self.symbols: dict[int, Read] = {}
        self.ceilings: set[int] = set()  # the symbols that bound a matrix from above
        self.clock = object()
        self._arithmetic, self._stated, self._setting = arithmetic, stated, setting
        self._t: Any = Time(self.clock, setting.least) if setting.t is None else setting.t
        self._sizes: dict[str | int, Any] = {"N": setting.N or size((MEMBERS,))}
        self._system: SplitSystem | None = None
        models = [name for name, hypothesis in stated.items() if isinstance(hypothesis, AnySystem | AnyBlockModel)]
        for name in models:
            self._input(name)
        if not (setting.split or setting.J or set(models) & set(taken)):  # they only lend their sizes
            self.facts, self.words = [], []
        for name in taken:
            self._input(name)

    def _input(self, name: str) -> Any:
        if name not in self.values:
            self.values[name] = self._made(name, self._stated[name], lambda case: case[name])
        return self.values[name]

    def _made(self, name: str, hypothesis: Hypothesis, read: Read) -> Any:
        match hypothesis:
            case AnySystem():
                # The sizes of other inputs refer to the first system.
                system = self._any_system(hypothesis, f" of {name}" if self._sizes.keys() > {"N"} else "", read)
                self._system = self._system or system
                self._sizes = {n: getattr(system, n) for n in ("d", "d_y", "r_u", "r_s")} | self._sizes
                return system
            case AnyBlockModel():
                model = self._any_model(hypothesis, name, read)
                self._sizes = {"d": model.d, "d_y": model.d_y} | self._sizes
                return model
            case AnyMatrix(above=str(lower)):
                base = self._input(lower)
                gap = self._letter(f"({name}-{lower})", *self._shape(hypothesis), lambda case: read(case) - case[lower])
                self._assume(semidefinite, gap)
                self._say(f"{name} ⪰ {lower}")
                return base + gap
            case AnyMatrix():
                self._describe(name, hypothesis, split=self._setting.split)
                return self._any_matrix(hypothesis, self._letter(name, *self._shape(hypothesis), read))
            case InClass():
                return self._member(name, hypothesis, read)
            case AnyNumber():
                return self._any_number(name, hypothesis, read)
            case EachTime(item):
                return self._sequence(name, item, read)
            case AnyTime():
                if name != "t":  # a second time would be taken for the first
                    raise Untraceable(f"the prover knows one time, named t, and {name} is another")
                return self._t

    def _shape(self, hypothesis: AnyMatrix) -> tuple[Any, Any]:
        rows, columns = (
            n if isinstance(n, int) else self._sizes.get(n, size((f"size {n}",)))
            for n in (hypothesis.rows, hypothesis.columns)
        )
        return rows, columns

    def _letter(self, name: str, rows: Any, columns: Any, read: Read) -> SymbolicMatrix:
        if any(x.data == name for x in self.letters):
            raise ValueError(f"two matrices are named {name}")
        self.letters[x := terms.letter(name, axis(rows), axis(columns))] = read
        return SymbolicMatrix(self._arithmetic, x)

    def _assume(self, fact: Callable[[Term], Fact], M: Matrix) -> None:
        self.facts.append(fact(self._arithmetic.own(M).term))

    def _any_system(self, hypothesis: AnySystem, suffix: str, read: Read) -> SplitSystem:
        def part(name: str, rows: Any, columns: Any, find: Callable[[Any], Matrix]) -> Matrix:
            # A space keeps these names apart from those of inputs.
            return self._letter(f"{name} {suffix.strip()}", rows, columns, lambda case: find(read(case)))

        d, d_y, r_u, r_s = (size((sort + suffix,)) for sort in ("d", "d_y", "r_u", "r_s"))
        self._assume(definite, R := part("R", d_y, d_y, lambda system: system.R))
        self._say("R ≻ 0")
        if not self._setting.split:
            unknown: Any = Unknown("the spectral splitting", "splitting")
            A, H = part("A", d, d, lambda system: system.A), part("H", d_y, d, lambda system: system.H)
            return SplitSystem(A, H, R, unknown, unknown, unknown)
        self._assume(invertible, A := part("A_u", r_u, r_u, lambda system: system.unstable.A))
        if hypothesis.has_stable_part:
            A = block_diagonal([A, part("A_s", r_s, r_s, lambda system: system.stable.A)])
        d = A.shape[0]
        T = T_inv = eye(d)
        if not hypothesis.adapted:
            self._assume(invertible, T := part("T", d, d, lambda system: system.T))
            T_inv = inv(T)
        form = "diag(A_u, A_s)" if hypothesis.has_stable_part else "A_u"
        self._say(f"{'A' if hypothesis.adapted else 'T^-1 A T'} = {form}, with A_u invertible")
        return SplitSystem(T @ A @ T_inv, part("H", d_y, d, lambda system: system.H), R, T, T_inv, r_u)

    def _any_model(self, hypothesis: AnyBlockModel, name: str, read: Read) -> BlockModel:
        def part(label: str, rows: Any, columns: Any, find: Callable[[Any], Matrix]) -> Matrix:
            return self._letter(f"{label} of {name}", rows, columns, lambda case: find(read(case)))

        label = "coupling" if self._setting.epsilon else "E"

        def link(j: int, k: int) -> Matrix:
            if j == k:
                return zeros(blocks[j].d, blocks[j].d)
            return part(
                f"{label} {j} {k}", blocks[j].d, blocks[k].d, lambda m: getattr(m, label)[m.states[j], m.states[k]]
            )

        def local(j: int) -> SplitSystem:
            return self._any_system(AnySystem(), f" of {name} {j}", lambda case: read(case).blocks[j])

        blocks: Any = Unknown("J", "J")
        if J := self._setting.J:
            blocks = tuple(map(local, range(J)))
            D, H, R = map(block_diagonal, zip(*((b.A, b.H, b.R) for b in blocks), strict=True))
            E = block([[link(j, k) for k in range(J)] for j in range(J)])
            self._say("E has zero diagonal blocks")
        else:  # with no word on the blocks, D, H and R need not even be block diagonal
            d, d_y = size((f"d of {name}",)), size((f"d_y of {name}",))
            D, E = part("D", d, d, lambda model: model.D), part(label, d, d, attrgetter(label))
            H = R = eye(d)
            if not hypothesis.symmetric:
                H, R = part("H", d_y, d, lambda model: model.H), part("R", d_y, d_y, lambda model: model.R)
                self._assume(definite, R)
                self._say("R ≻ 0")
        coupling = epsilon = cast(Any, Unknown("ε, apart from the coupling", "coupling"))
        if self._setting.epsilon:
            coupling, epsilon = E, self._any_number("ε", AnyNumber(), lambda case: read(case).epsilon)
            E = epsilon * coupling
        A = D + E
        if hypothesis.symmetric and not J:
            self._assume(invertible, A := part("A", d, d, lambda model: model.A))
            self._assume(_symmetric, A)
            self._say("A is symmetric and invertible, and H = R = I")
        model = BlockModel(A, H, R, blocks, coupling, Unknown("α", "numbers"), epsilon)
        vars(model)["D"] = D
        return model

    def _any_matrix(self, hypothesis: AnyMatrix, M: Matrix) -> Matrix:
        if hypothesis.kind != "any":
            self._assume(_KINDS[hypothesis.kind][0], M)
        if hypothesis.kind == "admissible" and self._system and self._setting.split:
            self._assume(definite, self._system.unstable_block(M))
        return M

    def _describe(self, name: str, hypothesis: AnyMatrix, *, split: bool) -> None:
        if hypothesis.kind != "any":
            self._say(f"{name} {_KINDS[hypothesis.kind][1]}")
        if hypothesis.kind == "admissible" and self._system and split:
            self._say(f"{name}_uu ≻ 0")
        if "N" in (hypothesis.rows, hypothesis.columns):
            self._say("N ≥ 2")

    def _member(self, name: str, hypothesis: InClass, read: Read) -> Matrix:
        P: Matrix = self._made(name, AnyMatrix(kind="admissible"), read)
        lower, upper = self._input(hypothesis.p), self._input(hypothesis.p_bar)
        self._assume(semidefinite, upper * eye(P.shape[0]) - P)
        self._say(f"{name} ⪯ {hypothesis.p_bar} I")
        self.ceilings |= {index for index in self.symbols if symbol(index) == upper.value}
        if self._system and self._setting.split:
            self._assume(semidefinite, self._system.unstable_block(P) - lower * eye(self._system.r_u))
            self._say(f"{name}_uu ⪰ {hypothesis.p} I")
        return P

    def _any_number(self, name: str, hypothesis: AnyNumber, read: Read) -> Any:
        def positive(value: Callable[[Any], Any]) -> Number:
            self.symbols[index := len(self.symbols) + 1] = lambda case: value(read(case))
            return Number(symbol(index))

        if hypothesis.kind == "any":
            return positive(lambda x: abs(x) + 1 + x) - positive(lambda x: abs(x) + 1)
        self._say(f"{name} > 0" if hypothesis.kind == "positive" else f"0 < {name} < 1")
        return positive(lambda x: x) if hypothesis.kind == "positive" else 1 / (1 + positive(lambda x: 1 / x - 1))

    def _sequence(self, name: str, hypothesis: AnyMatrix, read: Read) -> Any:
        self._letter(name, *self._shape(hypothesis), read)
        self._describe(f"each of {name}", hypothesis, split=False)
        rows, columns = map(axis, self._shape(hypothesis))

        def item(s: Any) -> SymbolicMatrix:
            if type(s) is Time:
                return SymbolicMatrix(self._arithmetic, terms.datum(name, rows, columns, s.offset), s.clock)
            return SymbolicMatrix(self._arithmetic, terms.letter(f"{name}[{s}]", rows, columns))

        known = (0, Time(self.clock)) if self._setting.t is None else range(self._t + 1)
        items = tuple(map(item, known))
        for M in items if hypothesis.kind != "any" else ():
            self._assume(_KINDS[hypothesis.kind][0], M)
        return Data(item, self._t) if self._setting.t is None else items

    def _say(self, words: str) -> None:
        self.words += [words] * (words not in self.words)


def _symmetric(a: Term) -> Fact:
    return equal(a.T, a)


_KINDS: dict[str, tuple[Callable[[Term], Fact], str]] = {
    "invertible": (invertible, "is invertible"),
    "symmetric": (_symmetric, "is symmetric"),
    "semidefinite": (semidefinite, "⪰ 0"),
    "admissible": (semidefinite, "⪰ 0"),
    "definite": (definite, "≻ 0"),
}
