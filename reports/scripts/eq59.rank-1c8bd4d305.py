# -*- coding: utf-8 -*-
# A counterexample for eq59.rank. The reading that fails: trace and norm in the original coordinates. Left: r_u.
# Right: right side of (59) in the original coordinates.
from mpmath import mp

mp.prec = 512  # bits; `*` is mpmath's matrix product

def eigenvalues(M):
    return mp.eigsy((M + M.T) / 2)[0]

def norm(M):
    return max(mp.svd_r(M, compute_uv=False)) if M.rows and M.cols else 0

def part(M, rows, columns):
    return mp.matrix([[M[i, j] for j in columns] for i in rows]) if rows else mp.zeros(0, len(columns))

def trace(M):
    return mp.fsum(M[i, i] for i in range(M.rows))

T_inv = mp.matrix([[1, -10], [0, 1]])
P = mp.matrix([[1, 0], [0, 1]])

x1 = part(T_inv, [0], [0, 1])
x2 = mp.mpf(norm(P)) / eigenvalues(x1 * P * x1.T)[0] * (mp.mpf(trace(P)) / norm(P))
left = 1
right = x2

print("left  =", mp.nstr(left, 20))
print("right =", mp.nstr(right, 20))
assert left - right > 0
print("Violated: left should be at most right.")
# Written by riccati-verify, which replaces this file unless it has been edited: 2d04818357be5de6
