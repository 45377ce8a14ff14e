"""Files and objects that could be taken for another model are read rightly, or refused with the cause."""

import json
import shutil
import subprocess
from struct import pack
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from scipy import io, signal, sparse

from riccati_verify import InputError, check, etkf, kalman_update, steady_covariance
from riccati_verify.diagnosis import examination
from riccati_verify.diagnosis.reading.reader import Reader

A = np.array([[1.5, 1], [0, 0.5]])
H = np.array([[1.0, 0]])


@pytest.fixture(autouse=True)
def without_simulation(monkeypatch):
    monkeypatch.setattr(examination, "LARGE", 0)


def read(source, **use):
    return Reader(source, use).model(None)


def write(folder, **texts):
    for name, text in texts.items():
        (folder / name.replace("_", ".")).write_text(text, "utf-8")
    return folder


def market(header, body):
    return f"%%MatrixMarket matrix {header}\n% a comment\n" + body.replace("|", "\n") + "\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (market("coordinate real general", "2 2 3|1 1 +1.5|1 2 1.0D+00|2 2 5.0d-01"), A),
        ("\ufeff" + market("ARRAY Real General", "2 2||1.5|0|1|.5").replace("\n", "\r\n"), A),
        (market("array real symmetric", "2 2|1|2|0.3000-100"), [[1, 2], [2, 0.3e-100]]),
        (market("array real skew-symmetric", "2 2|3"), [[0, -3], [3, 0]]),
        (market("coordinate integer symmetric", "2 2 2|2 1 4|2 2 -1"), [[0, 4], [4, -1]]),
        (market("coordinate pattern general", "2 2 1|1 2"), [[0, 1], [0, 0]]),
        (market("coordinate real general", "2 2 0"), [[0, 0], [0, 0]]),
    ],
)
def test_matrix_market_as_programs_write_it(tmp_path, text, expected):
    assert np.array_equal(read(write(tmp_path, A_mtx=text), H="identity").A, expected)


@pytest.mark.parametrize(
    ("header", "body", "cause"),
    [
        ("coordinate real general", "2 2 1|1 1 1,5", "line 4.*decimal points"),
        ("coordinate real general", "2 2 1|1 1 1.5kg", "line 4"),
        ("coordinate real general", "2 2 1|1 1 1/2", "line 4"),
        ("coordinate real general", "2 2 1|1 1 1.5 0.3", "expected 3 numbers"),
        ("coordinate real general", "2 2 2|1 1 1|0 1 1", "line 5.*from 1 to 2"),
        ("coordinate real general", "2 2 1|1.5 1 1", "whole numbers"),
        ("coordinate real general", "2 2 1|1 1 1|2 2 1", "header is wrong"),
        ("coordinate pattern general", "2 2 1|1 1 0.5", "expected 2 numbers"),
        ("coordinate integer general", "2 2 1|1 1 1.9", "says integer"),
        ("array integer general", "1 1|2e-1", "says integer"),
        ("array real symmetric", "2 2|1|2", "truncated"),
        ("array real symmetric", "2 2|1|2|2|3", "header is wrong"),
        ("coordinate real symmetric", "2 2 2|1 2 1|2 1 1", "both are given"),
        ("coordinate real skew-symmetric", "2 2 1|1 1 1", "zeros on its diagonal"),
        ("coordinate complex general", "1 1 1|1 1 1 2", "real numbers"),
    ],
)
def test_any_other_matrix_market_file_is_refused(tmp_path, header, body, cause):
    with pytest.raises(InputError, match=cause):
        read(write(tmp_path, A_mtx=market(header, body)), H="identity")


@pytest.mark.parametrize("name", ["A_dat", "A_txt", "A_csv"])
@pytest.mark.parametrize("separator", ["  ", ","])
def test_fortran_tables(tmp_path, name, separator):
    text = " 1.5D+00|1.0d0\n 0.0000-100|5.0D-01\n".replace("|", separator)
    assert np.array_equal(read(write(tmp_path, **{name: text}), H="identity").A, A)


@pytest.mark.parametrize("name", ["A", "H", "R", "P0", "Q"])
@pytest.mark.parametrize("form", [lambda M: M, list], ids=["array", "rows"])
def test_masked_entries_are_not_data(name, form):
    model = {"A": A, "H": np.eye(2), name: form(np.ma.masked_array([[1, 0], [0, 1e20]], [[0, 0], [0, 1]]))}
    with pytest.raises(InputError, match=f"{name} has masked"):
        read(model)
    assert np.array_equal(read({"A": np.ma.masked_array(A), "H": H}).A, A)


LABELLED = {"A_csv": ",heat,wind\nheat,1.5,0\nwind,0,0.5", "H_csv": ",heat,wind\nprobe,1,0\nvane,0,1"}


@pytest.mark.parametrize(
    "other",
    [
        {"P0_csv": "wind,9\nheat,1"},
        {"P0_csv": "name,variance\nWind,9\nHeat,1"},
        {"P0_csv": "wind speed,9\nheat,1"},
        {"Q_csv": "# wind,heat\n9,1"},
        {"E_txt": "wind heat\nwind 2 0\nheat 0 1"},
        {"R_csv": "vane,probe\n9,1"},
        {"R_csv": ",probe,vane\nvane,9,0\nprobe,0,1"},
    ],
)
def test_labels_in_two_orders_across_files(tmp_path, other):
    with pytest.raises(InputError, match="another order"):
        read(write(tmp_path, **LABELLED, **other))


def test_labels_in_one_order(tmp_path):
    model = read(write(tmp_path, **LABELLED, P0_csv="heat,1\nwind,9", R_csv="probe,vane\n2,3"))
    assert (model.P0.diagonal().tolist(), model.R.diagonal().tolist()) == ([1, 9], [2, 3])


class Frame:
    """What is used of a DataFrame or a Series."""

    def __init__(self, values, *axes):
        self.values, self.axes, self.shape = values, list(axes), np.shape(values)

    def __array__(self, dtype=None, copy=None):
        return np.asarray(self.values, dtype)


def test_labels_in_two_orders_in_frames():
    dynamics, sensors = Frame(A, "uv", "uv"), Frame(np.eye(2), "pq", "uv")
    assert np.array_equal(read({"A": dynamics, "H": sensors, "R": Frame([1, 2], "pq")}).R, np.diag([1, 2]))
    for change in ({"H": Frame(H, "p", "vu")}, {"R": Frame([1, 2], "qp")}, {"A": Frame(A, [1, 0], [0, 1])}):
        with pytest.raises(InputError, match="another order"):
            read({"A": dynamics, "H": sensors} | change)
    for call in (
        lambda: etkf(Frame(A, "vu", [0, 1]), sensors, [1, 1], [0, 0]),
        lambda: kalman_update([0, 0], np.eye(2), sensors, [1, 1], Frame([0, 1], "qp")),
        lambda: steady_covariance(dynamics, sensors, [1, 1], Frame([1, 2], "vu")),
    ):
        with pytest.raises(InputError, match="another order"):
            call()


PLAIN = {"A_csv": "1.5,1\n0,0.5", "H_csv": "1,0"}


@pytest.mark.parametrize(
    "save",
    [
        lambda path: (path / "Q.json").write_text("[[1, 0], [0, 1]]"),
        lambda path: (path / "Q.JSON").write_text('{"Q": 1, "note": "x"}'),
        lambda path: (path / "q.dat").write_text("1"),
        lambda path: sparse.save_npz(path / "Q.npz", sparse.eye_array(2, format="csr")),
        lambda path: io.savemat(path / "Q.mat", {"noise": np.eye(2)}),
    ],
)
def test_a_folder_takes_every_format(tmp_path, save):
    save(write(tmp_path, **PLAIN))
    assert check(tmp_path, discrete=True).process_noise.error_floor == 1


@pytest.mark.parametrize("name", ["Q_xlsx", "Q", "Q_csv_gz"])
def test_a_folder_skips_no_file_without_a_word(tmp_path, name):
    write(tmp_path, **PLAIN, A_png="", notes_md="", noise_json='{"Q": 1}')
    record = check(tmp_path, discrete=True)
    assert record.model.unused == ["noise", "notes"] and any("--use Q=noise.Q" in note for note in record.notes)
    assert check(tmp_path, discrete=True, use={"Q": "noise.Q"}).process_noise
    with pytest.raises(InputError, match="cannot tell the format"):
        check(write(tmp_path, **{name: "1"}), discrete=True)


def save_hdf5(path, variables):
    def fill(group, variables):
        for name, value in variables.items():
            kind, value = value if isinstance(value, tuple) else ("double", value)
            if isinstance(value, dict):
                fill(group.create_group(name), value)
            else:
                group[name] = np.atleast_2d(value).T
            group[name].attrs["MATLAB_class"] = np.bytes_("struct" if isinstance(value, dict) else kind)

    with h5py.File(path, "w", userblock_size=512) as file:
        fill(file, variables)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def save_json(path, variables):
    path.write_text(json.dumps(variables, default=np.ndarray.tolist))


@pytest.fixture(params=["v5.mat", "v7.mat", "v73.mat", "m.json", "memory"])
def saved(request, tmp_path):
    def save(variables):
        path = tmp_path / request.param
        if request.param == "memory":
            return variables
        if request.param in ("v5.mat", "v7.mat"):
            io.savemat(path, variables, do_compression=request.param == "v7.mat")
        else:
            (save_hdf5 if request.param == "v73.mat" else save_json)(path, variables)
        return path

    return save


def test_the_small_letters_of_a_workspace_are_not_matrices(saved):
    record = check(saved({"A": A, "c": H, "h": 0.25, "r": 0.5, "q": np.ones(2), "e": 0.001}), discrete=True)
    assert set(record.model.origins) == {"A", "H"} and record.exit_code == 0
    assert any("--use Q=q" in note for note in record.notes)
    assert read(saved({"a": A, "h": H, "r": 0.5})).R.item() == 0.5


def test_a_time_step_in_the_file_must_agree_with_the_option(saved):
    path = saved({"A": A, "C": H, "Ts": 0.1})
    with pytest.raises(InputError, match="must not be exponentiated"):
        check(path, dt=0.1)
    assert (check(path, discrete=True).r_u, check(path, dt=0.1, use={"Ts": "none"}).r_u) == (1, 2)
    with pytest.raises(InputError, match="continuous time"):
        check(saved({"A": A, "C": H, "Ts": 0}), discrete=True)


def test_dt_is_a_time_step_only_in_a_saved_system(saved):
    assert any("dt is not used" in note for note in check(saved({"A": A, "C": H, "dt": 0.1}), dt=0.1).notes)
    with pytest.raises(InputError, match="must not be exponentiated"):
        check(saved({"A": A, "C": H, "D": 0, "dt": 0.1}), dt=0.1)


def test_a_struct_is_a_model(saved):
    system = {"A": A, "B": np.ones((2, 1)), "C": H, "Ts": 0.1}
    record = check(saved({"sys": system, "R": 4}))
    assert record.steady_covariance.trace == pytest.approx(5) and record.model.unused == ["sys.B"]
    two = saved({"one": system, "two": system | {"A": A / 2}})
    with pytest.raises(InputError, match="each hold a model"):
        check(two)
    assert check(two, use={"A": "two.A"}).r_u == 0


def element(kind, content):
    return pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)


def array(flags, *parts):
    return element(14, element(6, pack("<II", flags, 2)) + b"".join(parts))


def opaque(name, kind):
    number = array(13, element(5, pack("<ii", 1, 1)), element(1, b""), element(6, pack("<I", 7)))
    return array(17, element(1, name), element(1, b"MCOS"), element(1, kind), number)


def test_objects_beside_the_matrices_do_no_harm(tmp_path):
    io.savemat(path := tmp_path / "m.mat", {"A": A, "C": H, "title": "text", "list": np.array([1, "a"], object)})
    path.write_bytes(path.read_bytes() + opaque(b"label", b"string") + opaque(b"T", b"table"))
    assert check(path, discrete=True).model.unused == ["title", "list", "label", "T"]
    with pytest.raises(InputError, match="MATLAB table"):
        read(path, R="T")


@pytest.mark.parametrize("kind", ["table", "datetime", "categorical", "MyClass"])
def test_an_object_in_version_7_3_is_not_numbers(tmp_path, kind):
    save_hdf5(path := tmp_path / "m.mat", {"A": np.eye(6), "H": (kind, np.uint32([3707764736, 2, 1, 1, 1, 1]))})
    with pytest.raises(InputError, match=f"MATLAB {kind}"):
        read(path)


@pytest.mark.parametrize("kind", [5, 9], ids=["MATLAB", "Octave"])
def test_a_sparse_logical_matrix(tmp_path, kind):
    io.savemat(path := tmp_path / "m.mat", {"A": A})
    sizes, rows, starts = element(5, pack("<2i", 1, 2)), element(5, pack("<2i", 0, 0)), element(5, pack("<3i", 0, 1, 2))
    ones = element(9, pack("<2d", 1, 1)) if kind == 9 else element(2, b"\1\1")
    path.write_bytes(path.read_bytes() + array(0x200 | kind, sizes, element(1, b"C"), rows, starts, ones))
    assert read(path).H.tolist() == [[1, 1]]


@pytest.mark.parametrize("name", ["A_mat", "A_txt"])
def test_octaves_default_format_gets_advice(tmp_path, name):
    text = "# Created by Octave\n# name: A\n# type: sparse matrix\n# nnz: 3\n1 1 2\n2 2 3\n3 3 4\n"
    with pytest.raises(InputError, match="-v7"):
        read(write(tmp_path, **{name: text}) / name.replace("_", "."), H="identity")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("octave"), reason="needs octave")
def test_what_octave_itself_saves(tmp_path):
    script = """A = [1.5 1; 0 0.5]; C = sparse([true true]); R = single(2); note = "x"; f = {1};
        s = struct("A", A, "C", C);
        s.Q = []; save -v7 v7.mat A C R note f; save -v6 v6.mat A C R; save -v7 s.mat s R; save -binary own.mat A"""
    subprocess.run(["octave", "--no-init-file", "--eval", script], cwd=tmp_path, check=True, capture_output=True)
    for name in ("v7.mat", "v6.mat", "s.mat"):
        model = read(tmp_path / name)
        assert (model.A.tolist(), model.H.tolist(), model.R.item()) == (A.tolist(), [[1, 1]], 2)
    with pytest.raises(InputError, match="-v7"):
        read(tmp_path / "own.mat")


def like_control(dt):
    return SimpleNamespace(A=A, B=np.ones((2, 1)), C=H, dt=dt, isctime=None)


def like_signal(dt):
    return signal.StateSpace(A, np.ones((2, 1)), H, [[0]], **({"dt": dt} if dt else {}))


@pytest.mark.parametrize("system", [like_control, like_signal])
def test_a_system_brings_its_own_time_step(system):
    assert check(system(0.1), use={"R": 4}).steady_covariance.trace == pytest.approx(5)
    assert (check(system(True)).r_u, check({"plant": system(0.1), "R": 4}).r_u, check(system(0), dt=0.1).r_u) == (
        1,
        1,
        2,
    )
    for dt, options, cause in ((0.1, {"dt": 0.1}, "discrete time"), (0, {"discrete": True}, "--dt"), (0, {}, "--dt")):
        with pytest.raises(InputError, match=cause):
            check(system(dt), **options)


def test_anything_else_is_refused():
    with pytest.raises(InputError, match="state-space system, not a TransferFunction"):
        check(signal.TransferFunction([1], [1, 2]), dt=1)


NODE = np.sin(np.pi)


@pytest.mark.parametrize(
    ("model", "assumption", "entry"),
    [
        ({"A": np.diag([2, 1.5, 0.5]), "H": [[1, NODE, -1]]}, "detectable", r"H(1, 2) = 1.2e-16"),
        ({"A": np.diag([2, 1.5]), "H": np.sin([[0.5, 40 * np.pi]])}, "detectable", "H(1, 2)"),
        ({"A": np.diag([2, 1.5]), "H": np.sin(np.float32([[0.5, np.pi]]))}, "detectable", "H(1, 2)"),
        ({"A": [[0.5, NODE], [0, 2]], "H": H}, "detectable", "A(1, 2)"),
        ({"A": np.diag([0.5, 2]), "E": [[1, NODE], [0, 1]], "H": H}, "detectable", "E(1, 2)"),
        ({"A": [[2, NODE], [0, 0.5]], "H": H, "P0": [0, 1]}, "initial_covariance", "A(1, 2)"),
        ({"A": np.diag([0.5, 2]), "H": [[1, 1]], "P0": np.outer([1, NODE], [1, NODE])}, "initial_covariance", "P0("),
    ],
)
def test_a_verdict_that_rests_on_rounding_is_undecided(model, assumption, entry):
    record = check(model, discrete=True)
    assert (record.assumptions[assumption], record.exit_code) == ("undecided", 3)
    assert entry in record.findings[assumption].reason
    assert check(model, discrete=True, exact=True).assumptions[assumption] == "holds"


def test_faint_entries_that_decide_nothing_change_nothing():
    assert check({"A": [[2, NODE], [NODE, 0.5]], "H": [[1, NODE]]}, discrete=True).exit_code == 0
    assert check({"A": np.diag([2, 1.5]), "H": [[1, 1e-10]]}, discrete=True).exit_code == 0


def test_a_faint_entry_across_blocks_is_no_confirmed_failure():
    model = {"A": 2 * np.eye(2), "H": [[1, NODE], [0, 1]], "blocks": 1, "obs_blocks": 1}
    assert (check(model, discrete=True).exit_code, check(model, discrete=True, exact=True).exit_code) == (3, 1)
