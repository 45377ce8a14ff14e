"""An arithmetic owns its rules. The rules on claims and on kinds are tested beside them."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = {
    path: path.read_text("utf-8")
    for folder in ("riccati_verify", "strategies")
    for path in (ROOT / folder).rglob("*.py")
}
ARITHMETIC = ROOT / "riccati_verify" / "arithmetic"
ASKS_WHICH = re.compile(
    r"(current\(\)|arithmetic)\.name\s*(==|!=|in\b|not in\b)"
    r"|isinstance\([^()]*(\(\))?,[^)]*\b(Float64|Mpmath|Rational|Modular|Exact|Rounded|Balls|(Float|Mp|Exact|Ball)Matrix)\b"
)


def test_nothing_outside_the_arithmetics_asks_which_one_is_in_use():
    assert ASKS_WHICH.search('if current().name == "float64":') and ASKS_WHICH.search("isinstance(current(), Mpmath)")
    outside = {path: text for path, text in SOURCES.items() if ARITHMETIC not in path.parents}
    assert [f"{path.name}: {found[0]}" for path, text in outside.items() if (found := ASKS_WHICH.search(text))] == []


def test_the_arithmetics_import_in_no_circle():
    imports = {
        path.stem: set(re.findall(r"from riccati_verify\.arithmetic\.(\w+) import", text))
        for path, text in SOURCES.items()
        if path.parent == ARITHMETIC
    }
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("interface") < order.index("float64") < order.index("context")
