# -*- coding: utf-8 -*-
# A counterexample for rem39.cross. The reading that fails: the transforms create cross-covariance. Left: least
# rank of a cross-covariance that was created. Right: rank of the cross-covariance after the analysis.
from mpmath import mp

mp.prec = 512  # bits; `*` is mpmath's matrix product

def part(M, rows, columns):
    return mp.matrix([[M[i, j] for j in columns] for i in rows]) if rows else mp.zeros(0, len(columns))

def rank(M):
    values = mp.svd_r(M, compute_uv=False) if M.rows and M.cols else []
    return sum(value > mp.sqrt(mp.eps) * max(1, *values) for value in values)

blocks_0_H = mp.matrix([[1]])
blocks_0_R = mp.matrix([[1]])
blocks_1_H = mp.matrix([[1]])
blocks_1_R = mp.matrix([[1]])
members = mp.matrix([[1, -1, 0, 0], [0, 0, 2, -2]])

x1 = members * mp.matrix([[1], [1], [1], [1]]) / 4 * mp.matrix([[1, 1, 1, 1]])
x2 = members - x1
x3 = part(x2, [0], [0, 1, 2, 3])
x4 = mp.inverse(mp.cholesky(blocks_0_R)) * (blocks_0_H * x3)
x5 = x4 / mp.sqrt(3)
x6 = mp.svd_r(x5)[2].T
x7 = mp.eye(1)[0, 0]
x8 = mp.mpf(1) / mp.sqrt(1 + mp.power(mp.svd_r(x5)[1][0], 2))
x9 = x3 + x3 * x6 * (mp.matrix([[(x8 - 1) * x7]]) * x6.T)
x10 = part(x2, [1], [0, 1, 2, 3])
x11 = mp.inverse(mp.cholesky(blocks_1_R)) * (blocks_1_H * x10)
x12 = x11 / mp.sqrt(3)
x13 = mp.svd_r(x12)[2].T
x14 = mp.mpf(1) / mp.sqrt(1 + mp.power(mp.svd_r(x12)[1][0], 2))
x15 = x10 * x13 * (mp.matrix([[(x14 - 1) * x7]]) * x13.T)
x16 = mp.matrix([[x9[0, 0], x9[0, 1], x9[0, 2], x9[0, 3]], [(x10 + x15)[0, 0], (x10 + x15)[0, 1], (x10 + x15)[0, 2], (x10 + x15)[0, 3]]])
x17 = x16 * x16.T / 3
x18 = mp.matrix([[part(x17, [0], [0])[0, 0], 0], [0, part(x17, [1], [1])[0, 0]]])
left = 1
right = rank(x17 - x18)

print("left  =", mp.nstr(left, 20))
print("right =", mp.nstr(right, 20))
assert left - right > 0
print("Violated: left should be at most right.")
# Written by riccati-verify, which replaces this file unless it has been edited: 72a98aa53a99a36c
