"""A term as a line of text."""

from riccati_verify.proofs.checker.terms import Term, identity

_DEPTH = 6


def written(x: Term, depth: int = _DEPTH) -> str:
    """As in I + P H' R^-1 H. A recursion is X_t, a selection of blocks is E, and what lies too deep is left out."""

    def factor(y: Term, bare: tuple[str, ...] = ()) -> str:
        text = written(y, depth - (y.op != x.op))
        return text if y.op in bare or " " not in text else f"({text})"

    match x.op:
        case "letter":
            return str(x.data.partition(" ")[0])
        case "datum":
            return f"{x.data[0]}_t"
        case "fold" | "state":
            return "X_t"
        case "constant":
            return "I" if x is identity(x.rows) else "E" if x.data else "0"
        case _ if depth <= 0:
            return "…"
        case "sum":
            return " + ".join(written(part, depth - (part.op != "sum")) for part in x.parts).replace("+ -", "- ")
        case "product":
            return " ".join(factor(part, ("product", "inverse", "transpose")) for part in x.parts)
        case "multiple":
            scalar = "-" if x.data == -1 else f"{x.data} " if not hasattr(x.data, "top") else "c "
            return scalar + factor(x.parts[0], ("product",))
    return factor(x.parts[0]) + {"transpose": "'", "inverse": "^-1", "root": "^½"}[x.op]
