# -*- coding: utf-8 -*-
# A counterexample for lem42.neighborhood. The reading that fails: the radius (189) in the original coordinates.
# Left: p_loc, which the class requires. Right: least eigenvalue of P_uu inside the ball.
from mpmath import mp

mp.prec = 512  # bits; `*` is mpmath's matrix product

def eigenvalues(M):
    return mp.eigsy((M + M.T) / 2)[0]

def norm(M):
    return max(mp.svd_r(M, compute_uv=False)) if M.rows and M.cols else 0

def part(M, rows, columns):
    return mp.matrix([[M[i, j] for j in columns] for i in rows]) if rows else mp.zeros(0, len(columns))

T_inv = mp.matrix([[1, -10], [0, 1]])
P = mp.matrix([[3, 0], [0, 0]])
Q = mp.matrix([[3, '3/10'], ['3/10', '3/100']])

x1 = part(T_inv, [0], [0, 1])
x2 = mp.mpf(eigenvalues(x1 * P * x1.T)[0]) / 2
x3 = mp.mpf(-max([-x2, -(mp.mpf(2 * norm(P)) / 2)])) / 2
x4 = x1 * (P + mp.mpf(x3) / max([norm(Q - P), x3]) * (Q - P))
left = x2
right = eigenvalues(x4 * x1.T)[0]

print("left  =", mp.nstr(left, 20))
print("right =", mp.nstr(right, 20))
assert left - right > 0
print("Violated: left should be at most right.")
# Written by riccati-verify, which replaces this file unless it has been edited: 32508970740083a8
