from fractions import Fraction

import msgspec
import numpy as np
import pytest

from riccati_strategies import Case, class_members, ensemble_runs, localized_runs
from riccati_verify.arithmetic import Rational, using
from riccati_verify.audit.catalogue import paper_claims
from riccati_verify.errors import InputError
from riccati_verify.report.files import write_json
from riccati_verify.runner.case_files import read_case_file, to_case, to_case_file
from riccati_verify.runner.inputs import lift
from riccati_verify.runner.replay import replay

AWKWARD = Case({"x": 0.1, "q": Fraction(1, 3), "M": [[5e-324, -1.7e308]], "empty": np.zeros((0, 2)), "form": "a"})
DRAWN = [
    family.sample(np.random.default_rng(seed))
    for family in (class_members(), ensemble_runs(), localized_runs())
    for seed in range(5)
]


@pytest.mark.parametrize("case", [AWKWARD, *DRAWN])
def test_a_saved_case_comes_back_exactly(case, tmp_path):
    write_json(tmp_path / "case.json", to_case_file("test", case))
    restored = to_case(read_case_file(tmp_path / "case.json"))
    with using(Rational()):
        assert repr(lift(tuple(restored.values.values()))) == repr(lift(tuple(case.values.values())))


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ('"schema_version":1', '"schema_version":2', "schema_version"),
        ('[["5"]]', '[["1e999999999"]]', "regex"),
        ('[["5"]]', '[["1/0"]]', "regex"),
        ('[["5"]]', '[["5","6"]]', "entries"),
        ('"shape":[1,1],"rows":[["5"]]', '"shape":[1,2],"rows":[["5","6"]]', "cannot be evaluated"),
        ('"t":3', '"t":1000000000', "t must be"),
        ('"t":3', '"s":3', "takes 't'"),
        ('"t":3}}', '"t":3', "truncated"),
    ],
)
def test_a_damaged_case_file_is_refused_with_its_cause(right, wrong, cause, tmp_path):
    claim = paper_claims()["prop18.norm"]
    text = msgspec.json.encode(to_case_file(claim.id, claim.case(claim.attained[0]))).decode()
    assert right in text
    (tmp_path / "case.json").write_text(text.replace(right, wrong), "utf-8-sig")
    with pytest.raises(InputError, match=cause):
        replay(claim, read_case_file(tmp_path / "case.json"))
