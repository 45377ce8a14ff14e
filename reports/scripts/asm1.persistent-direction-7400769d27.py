# -*- coding: utf-8 -*-
# A counterexample for asm1.persistent-direction. The reading that fails: time-uniform accuracy needs every
# persistent direction to be observed. Left: persistent directions that are never observed. Right: such
# directions that the sentence allows.
from mpmath import mp

mp.prec = 512  # bits; `*` is mpmath's matrix product

def rank(M):
    values = mp.svd_r(M, compute_uv=False) if M.rows and M.cols else []
    return sum(value > mp.sqrt(mp.eps) * max(1, *values) for value in values)


x1 = mp.matrix([[1, 0]])
x2 = x1 * mp.eye(2)
x3 = x1 * mp.matrix([[2, 0], [0, 1]])
x4 = mp.matrix([[x2[0, 0], x2[0, 1]], [x3[0, 0], x3[0, 1]]])
left = 2 - rank(x4)
right = 0

print("left  =", mp.nstr(left, 20))
print("right =", mp.nstr(right, 20))
assert left - right > 0
print("Violated: left should be at most right.")
# Written by riccati-verify, which replaces this file unless it has been edited: 0b4617f710ccc28c
