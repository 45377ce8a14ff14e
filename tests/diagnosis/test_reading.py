"""Every format gives the same model, and bad input names its cause."""

import io
import json

import h5py
import numpy as np
import pytest
from scipy import io as scipy_io
from scipy import sparse

from riccati_verify import InputError, check
from riccati_verify.diagnosis.reading.reader import Reader

A = np.array([[2.0, -1, 0], [0, 0.5, 3], [0, 0, -0.25]])
H = np.array([[1.0, 0, 2], [0, 1, 0]])


def read(source, **use):
    return Reader(source, use).model(None)


def save_mat73(path, **matrices):
    """MATLAB's layout: a header before the HDF5 file, transposed arrays, and compressed columns."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, M in matrices.items():
            if sparse.issparse(M):
                node = file.create_group(name)
                node.update(data=M.data, ir=M.indices.astype("u8"), jc=M.indptr.astype("u8"))
                node.attrs["MATLAB_sparse"] = M.shape[0]
            else:
                node = file.create_dataset(name, data=M.T)
            node.attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


WHOLE_MODELS = {
    "m.npz": lambda path: np.savez_compressed(path, A=A, H=H.astype("u1")),
    "m.mat": lambda path: scipy_io.savemat(path, {"a": sparse.csc_array(A), "C": H.astype("i2"), "Q": []}),
    "M73.MAT": lambda path: save_mat73(path, A=sparse.csc_array(A), C=H),
    "m.json": lambda path: path.write_text(json.dumps({"a": A.tolist(), "h": H.tolist(), "R": None}), "utf-16"),
}
ONE_MATRIX = {
    "npy": np.save,
    "npz": lambda path, M: sparse.save_npz(path, sparse.csr_array(M)),
    "mtx": lambda path, M: scipy_io.mmwrite(path, sparse.coo_array(M)),
    "csv": lambda path, M: np.savetxt(path, M, delimiter=","),
    "txt": np.savetxt,
}


@pytest.mark.parametrize("name", WHOLE_MODELS)
def test_a_model_in_one_file(tmp_path, name):
    WHOLE_MODELS[name](tmp_path / name)
    model = read(tmp_path / name)
    assert (model.A == A).all() and (model.H == H).all()
    assert (np.eye(2) == model.R).all() and (np.eye(3) == model.P0).all() and model.Q is None


@pytest.mark.parametrize("name", WHOLE_MODELS)
@pytest.mark.parametrize("kept", [0, 0.2, 0.9])
def test_a_truncated_file(tmp_path, name, kept):
    WHOLE_MODELS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size) - 60 * (name == "m.mat" and kept > 0.5)])
    with pytest.raises(InputError, match="truncated"):
        read(path)


@pytest.mark.parametrize("suffix", ONE_MATRIX)
def test_one_file_for_each_matrix(tmp_path, suffix):
    for name, M in {"A": A, "C": H}.items():
        ONE_MATRIX[suffix](tmp_path / f"{name}.{suffix}", M)
    model = read(tmp_path / f"A.{suffix}", H=str(tmp_path / f"C.{suffix}"))
    assert (model.A == A).all() and (model.H == H).all()
    if suffix != "npz":
        assert (read(tmp_path).H == H).all()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff1.5,-2\r\n0,3e-1\r\n",
        "1,5;-2\n0;0,3",
        "1.5\t-2\n\n0\t.3\n\n",
        " 1.5   -2\n 0  0.3",
        'My model, version two\n\nx,y\n"1.5", "-2",\n,,\n0,0.3,\n',
        "sep=;\n;x;y\nx;1.5;−2\ny;0;0.3",
        ",0,1\n0,1.5,-2\n1,0,0.3",
        '"","V1","V2"\n"1",1.5,-2\n"2",0,0.3',
        "# saved 2 times\n,1.5,-2\n,0,0.3",
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    (tmp_path / "A.csv").write_bytes(text.encode())
    assert read(tmp_path / "A.csv", H="identity").A.tolist() == [[1.5, -2], [0, 0.3]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2\n3", "line 2"),
        ("#DIV/0!,2\n3,4", "line 1"),
        ("x2,x1\n1,2\n3,4", "another order than their numbers"),
        (",v,u\nu,1,2\nv,3,4", "another order than the rows"),
        ("NA,NA\n3,4", "line 1"),
        ("1/2,1/3\n3,4", "line 1"),
        ("1,NA\n3,4", "line 1, column 2.*'NA'"),
        ("1,\n3,4", "line 1, column 2.*nothing"),
        ("1,2\n3,4\nTotal,6", "line 3.*Total"),
        ("0,1,2\n1.0,2.0,3.0", "may be a header"),
        ("1,234\t2\n3\t4", "decimals or thousands"),
        ("1,234.5;2\n3;4", "line 1"),
        ("x,y\n", "no numbers"),
        ("1,nan\n3,4", "NaN"),
    ],
)
def test_an_ambiguous_table(tmp_path, text, cause):
    (tmp_path / "A.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "A.csv", H="identity")


def test_two_files_must_name_the_states_in_one_order(tmp_path):
    (tmp_path / "A.csv").write_text("u,v\n1,2\n3,4")
    (tmp_path / "H.csv").write_text("V,U\n1,0")
    with pytest.raises(InputError, match="another order"):
        read(tmp_path)


def test_scalars_vectors_and_other_names():
    reader = Reader({"F": A, "C2": H, "R": 4, "P0": [[1], [2], [3]], "B": 1, "h": 0.1}, {"A": "F", "H": "C2"})
    model = reader.model(None)
    assert (4 * np.eye(2) == model.R).all() and (np.diag([1, 2, 3]) == model.P0).all()
    assert reader.sources.unused == ["B", "h"]
    assert (np.diag([1, 2]) == read({"A": A, "C": H, "h": 0.1}, R="1,2").R).all()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"H": None}, "no observation matrix"),
        ({"A": None}, "no matrix A"),
        ({"A": H}, "square"),
        ({"A": [[1, 2], [3]]}, "differ in length"),
        ({"A": A * 1j}, "real numbers"),
        ({"A": A * np.nan}, "NaN"),
        ({"A": [[10**400]]}, "range of float64"),
        ({"A": A * 1e200}, "above the limit"),
        ({"A": "text"}, "text"),
        ({"H": H.T}, "a column for each"),
        ({"R": np.eye(3)}, "R must be a scalar"),
        ({"R": [[1, 2], [2, 1]]}, "R must be positive definite"),
        ({"R": [[1, 0.5], [0, 1]]}, "R must be symmetric"),
        ({"P0": [1, -1, 1]}, "P0 must be positive semidefinite"),
        ({"E": np.ones((3, 3))}, "mass matrix"),
        ({"E": np.arange(1, 10).reshape(3, 3) / 10}, "mass matrix"),
        ({"blocks": [1, 1], "obs_blocks": [1, 1]}, "add up to 2"),
        ({"blocks": [1.5, 1.5]}, "whole numbers"),
        ({"blocks": [1, 2]}, "without obs_blocks"),
    ],
)
def test_a_bad_model(changes, cause):
    with pytest.raises(InputError, match=cause):
        _ = read({"A": A, "H": H} | changes).system


def test_a_pickled_array_is_never_loaded(tmp_path):
    np.savez(tmp_path / "m.npz", A=A, H=H, extra=np.array([{}]))
    assert Reader(tmp_path / "m.npz", {}).model(None).A.shape == (3, 3)
    with pytest.raises(InputError, match="pickled"):
        read(tmp_path / "m.npz", H="extra")


def test_a_huge_matrix_is_refused_from_its_header(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)})
    (tmp_path / "A.npy").write_bytes(header.getvalue())
    (tmp_path / "A.mtx").write_text("%%MatrixMarket matrix coordinate real general\n1000000 1000000 1\n1 1 2\n")
    scipy_io.savemat(tmp_path / "A.mat", {"A": sparse.eye_array(10**5, format="csc")})
    for name in ("A.npy", "A.mtx", "A.mat"):
        with pytest.raises(InputError, match="limit is 3000"):
            read(tmp_path / name)


def test_a_singular_float32_covariance_gives_the_figures_of_the_exact_one():
    Z = np.random.default_rng(1).normal(size=(3, 2))
    P0 = Z @ Z.T
    assert np.linalg.eigvalsh(P0.astype("f4").astype(float))[0] < -1e-9
    exact, short = (check({"A": A, "H": H, "P0": C}, discrete=True) for C in (P0, P0.astype("f4")))
    assert short.assumptions == exact.assumptions and short.notes == exact.notes
    assert short.ensemble.members.estimate == pytest.approx(exact.ensemble.members.estimate, rel=0.3)


def test_a_variable_that_is_taken_as_a_mass_matrix_is_named():
    assert any("--use E=none" in note for note in check({"A": A, "H": H, "E": 1.25}, discrete=True).notes)
