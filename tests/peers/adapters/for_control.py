"""python-control's Riccati solver."""

import control


def dare(A, H, R, Q):
    return control.dare(A.T, H.T, Q, R)[0]
