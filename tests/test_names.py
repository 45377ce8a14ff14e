"""One name stands for one thing."""

import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_no_class_name_is_defined_twice():
    places = defaultdict(list)
    for path in [*ROOT.glob("riccati_verify/**/*.py"), *ROOT.glob("strategies/**/*.py")]:
        for name in re.findall(r"^class (\w+)", path.read_text("utf-8"), re.MULTILINE):
            places[name].append(str(path.relative_to(ROOT)))
    assert {name: paths for name, paths in places.items() if paths[1:]} == {}
