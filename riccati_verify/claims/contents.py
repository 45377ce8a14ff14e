"""Where in the paper each claim belongs, read from the start of its id."""

import re

_STATEMENTS = {
    "asm": "Assumption",
    "cor": "Corollary",
    "lem": "Lemma",
    "prop": "Proposition",
    "rem": "Remark",
    "thm": "Theorem",
}

# The paper numbers all its statements with one counter; these parts lie between those numbers.
_BETWEEN = {
    "model": (0.5, "Section 2.1"),
    "alg1": (1.5, "Algorithm 1"),
    "eq17": (2.3, "Section 2.3"),
    "eq20": (2.6, "Section 2.3"),
    "norm": (6.3, "Section 3.1.1"),
    "kernel": (6.6, "Section 3.1.1"),
    "ref": (8.5, "Section 3.1.1"),
    "alg2": (10.3, "Algorithm 2"),
    "eq59": (10.6, "Section 3.3"),
    "sec33": (10.8, "Section 3.3"),
    "riccati": (18.3, "Section 4.1"),
    "fixedpoint": (19.5, "Section 4.1"),
    "eq92": (21.5, "Section 4.2"),
    "appA": (23.5, "Appendix A.2"),
    "eq202": (45.5, "Appendix B.3"),
    "eq232": (54.5, "Appendix B.5"),
}


def place(claim_id: str) -> tuple[float, str]:
    """The position of one of the paper's claims, and the name of its part, such as "Proposition 18"."""
    part = claim_id.split(".")[0]
    if (statement := re.fullmatch(r"([a-z]+)(\d+)", part)) and statement[1] in _STATEMENTS:
        return int(statement[2]), f"{_STATEMENTS[statement[1]]} {statement[2]}"
    return _BETWEEN[part]
