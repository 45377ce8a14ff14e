"""What mpmath lacks. A stand-alone script gets a copy of each function here that it calls."""
# mypy: allow-untyped-defs

from mpmath import mp


def norm(M):
    return max(mp.svd_r(M, compute_uv=False)) if M.rows and M.cols else 0


def rank(M):
    values = mp.svd_r(M, compute_uv=False) if M.rows and M.cols else []
    return sum(value > mp.sqrt(mp.eps) * max(1, *values) for value in values)


def trace(M):
    return mp.fsum(M[i, i] for i in range(M.rows))


def part(M, rows, columns):
    return mp.matrix([[M[i, j] for j in columns] for i in rows]) if rows else mp.zeros(0, len(columns))


def eigenvalues(M):
    return mp.eigsy((M + M.T) / 2)[0]


def eigenvectors(M):
    return mp.eigsy((M + M.T) / 2)[1]


def moduli(M):
    return sorted(map(abs, mp.eig(M)[0]))


def square_root(M):
    values, vectors = mp.eigsy((M + M.T) / 2)
    return vectors * mp.diag([mp.sqrt(max(value, 0)) for value in values]) * vectors.T
