"""The passes of a Kalman filter and smoother over sorted rows, for a kernel given as modes.

For rows i > j the kernel is hᵢᵀ A gⱼ, where A carries the state from j to i. The filter tracks
P, the covariance of the state's estimate, so it needs no process noise. The backward passes are
those of Durbin and Koopman (2012), section 4.4. A row's weight is one over the variance of its
innovation; a row with infinite noise has none, and is only predicted.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import carray, float64, int64, njit, types, uint32

from kriglet.arrays import Array
from kriglet.solvers.compiled import compiled, inlined, on_stack

FORWARD, BACKWARD = 1, -1
# Rounding makes a covariance lopsided, and no later row corrects that. It is undone this often.
SYMMETRISE = 32


class Chain(NamedTuple):
    """The states of a mode are adjacent, and its first state is its value."""

    gaps: Array  # (n,), from the row before
    decays: Array  # (n, modes), over each gap
    features: Array  # (n, modes)
    coefficients: Array  # (states,)
    places: Array  # (states, 3): each one's mode, and how many of that come before and after it
    # For a lone mode whose features are all 1, a zero for each state. A tuple's length is part of
    # its type, so that commonest case gets unrolled loops of its own, three times as fast.
    lone: tuple[int, ...] = ()


_VECTOR, _MATRIX = float64[::1], float64[:, ::1]
_FIELDS = [_VECTOR, _MATRIX, _MATRIX, _VECTOR, uint32[:, ::1]]
_CHAIN, *_LONE = (types.NamedTuple([*_FIELDS, types.Tuple([int64] * n)], Chain) for n in range(4))


def _also_unrolled(*others: Any) -> Any:
    return compiled(*[(chain, *others) for chain in (_CHAIN, *_LONE)])


@inlined
def _size(chain: Chain) -> int:
    return len(chain.lone) or len(chain.coefficients)


@inlined
def _place(chain: Chain, s: int) -> tuple[int, int, int]:
    if len(chain.lone):
        return 0, s, len(chain.lone) - 1 - s
    return chain.places[s, 0], chain.places[s, 1], chain.places[s, 2]


@inlined
def _h_and_g(chain: Chain, i: int, s: int) -> tuple[float, float]:
    mode, before, _ = _place(chain, s)
    feature = 1.0 if len(chain.lone) else chain.features[i, mode]
    return 0.0 if before else feature, feature * chain.coefficients[s]


@inlined
def _h(chain: Chain, i: int, s: int) -> float:
    return _h_and_g(chain, i, s)[0]


@inlined
def _band(chain: Chain, i: int, s: int, way: int) -> tuple[float, float, float]:
    """Row s of the A that leads to row i, or of Aᵀ: the diagonal and the next two entries."""
    mode, before, after = _place(chain, s)
    reach, decay, gap = after if way == FORWARD else before, chain.decays[i, mode], chain.gaps[i]
    return decay, decay * gap if reach > 0 else 0.0, decay * gap * gap / 2 if reach > 1 else 0.0


@njit(inline="always")  # pasted in, so that the stack is the caller's
def _zeros(chain: Chain, rows: int) -> Array:
    """States, each with two more zeros for the band to run into. A stack lets registers serve."""
    shape = rows, _size(chain) + 2
    return carray(on_stack(), shape) if len(chain.lone) else np.zeros(shape)  # type: ignore[call-arg]


@inlined
def _move(x: Array, chain: Chain, i: int, way: int) -> None:
    """x becomes A x, or Aᵀ x."""
    for k in range(_size(chain)):
        s = k if way == FORWARD else _size(chain) - 1 - k
        a, b, c = _band(chain, i, s, way)
        x[s] = a * x[s] + b * x[s + way] + c * x[s + 2 * way]


@inlined
def _move_matrix(P: Array, work: Array, chain: Chain, i: int, way: int) -> None:
    """P becomes A P Aᵀ, or Aᵀ P A, a row at a time."""
    size, pad = _size(chain), 0 if way == FORWARD else 2
    for s in range(size):
        work[0, s], work[1, s], work[2, s] = _band(chain, i, s, way)
    for k in range(size):
        s = k if way == FORWARD else size - 1 - k
        a, b, c = work[0, s], work[1, s], work[2, s]
        for t in range(size):
            work[3, t + pad] = a * P[s, t] + b * P[s + way, t] + c * P[s + 2 * way, t]
        for t in range(size):
            x, y, z = work[3, t + pad], work[3, t + pad + way], work[3, t + pad + 2 * way]
            P[s, t] = work[0, t] * x + work[1, t] * y + work[2, t] * z
    if i % SYMMETRISE == 0:
        for s in range(size):
            for t in range(size):
                P[s, t] = P[t, s] = (P[s, t] + P[t, s]) / 2


@inlined
def _multiply(P: Array, x: Array, out: Array, size: int) -> None:
    for s in range(size):
        total = 0.0
        for t in range(size):
            total += P[s, t] * x[t]
        out[s] = total


@_also_unrolled(_VECTOR, _MATRIX, _VECTOR)
def filter_forward(chain: Chain, noise: Array, U: Array, variances: Array) -> None:
    """Given the rows before it: each row's covariance with the state, U, and its own variance."""
    size = _size(chain)
    P, work, u = _zeros(chain, size + 2), _zeros(chain, 4), _zeros(chain, 1)[0]
    for i in range(len(noise)):
        _move_matrix(P, work, chain, i, FORWARD)
        for s in range(size):
            u[s] = _h_and_g(chain, i, s)[1]
        for s in range(size):
            if not _place(chain, s)[1]:
                h = _h(chain, i, s)
                for t in range(size):
                    u[t] -= h * P[s, t]
        variance = 0.0
        for s in range(size):
            variance += _h(chain, i, s) * u[s]
            U[i, s] = u[s]
        variances[i] = variance
        weight = 1 / (variance + noise[i])
        for s in range(size):
            for t in range(size):
                P[s, t] += u[s] * u[t] * weight


@_also_unrolled(_MATRIX, _VECTOR, _VECTOR)
def sweep(chain: Chain, U: Array, weights: Array, y: Array) -> None:
    """y becomes C⁻¹ y / weights; at a row that is only predicted, y less the posterior mean."""
    size = _size(chain)
    a, r = _zeros(chain, 1)[0], _zeros(chain, 1)[0]
    for i in range(len(y)):
        _move(a, chain, i, FORWARD)
        surprise = y[i]
        for s in range(size):
            surprise -= _h(chain, i, s) * a[s]
        for s in range(size):
            a[s] += U[i, s] * weights[i] * surprise
        y[i] = surprise
    for i in range(len(y) - 1, -1, -1):
        surprise = y[i]
        for s in range(size):
            surprise -= U[i, s] * r[s]
        for s in range(size):
            r[s] += _h(chain, i, s) * weights[i] * surprise
        y[i] = surprise
        _move(r, chain, i, BACKWARD)


@compiled((_CHAIN, _MATRIX, _VECTOR, _MATRIX))
def smooth(chain: Chain, U: Array, weights: Array, out: Array) -> None:
    """N u for each row, where N is the information on the state that the later rows hold."""
    size = _size(chain)
    N, work, h = _zeros(chain, size + 2), _zeros(chain, 4), _zeros(chain, 1)[0]
    for i in range(len(weights) - 1, -1, -1):
        _multiply(N, U[i], out[i], size)
        for s in range(size):
            h[s] = _h(chain, i, s)
        # N becomes Lᵀ N L + weight h hᵀ, with L = I - weight u hᵀ. Taking one side after the other
        # lets the second remove the first's rounding, which matters where the noise is tiny.
        for s in range(size if weights[i] else 0):
            share, along = weights[i] * h[s], 0.0
            for t in range(size):
                N[s, t] -= share * out[i, t]
                along += N[s, t] * U[i, t]
            for t in range(size):
                N[s, t] += (share - weights[i] * along) * h[t]
        _move_matrix(N, work, chain, i, BACKWARD)


@compiled((_CHAIN, _MATRIX, _VECTOR, _MATRIX, _MATRIX))
def replay(chain: Chain, U: Array, weights: Array, probes: Array, out: Array) -> None:
    """Each row's P times its probe. Running the filter again spares keeping every P."""
    size = _size(chain)
    P, work = _zeros(chain, size + 2), _zeros(chain, 4)
    for i in range(len(weights)):
        _move_matrix(P, work, chain, i, FORWARD)
        _multiply(P, probes[i], out[i], size)
        for s in range(size):
            gain = U[i, s] * weights[i]
            for t in range(size):
                P[s, t] += gain * U[i, t]


@compiled((_CHAIN, _MATRIX, _VECTOR, _VECTOR, int64, _MATRIX))
def carry(chain: Chain, inputs: Array, sent: Array, received: Array, way: int, out: Array) -> None:
    """Add to row i of `out`: receivedᵢ Σ A inputsⱼ sentⱼ over earlier j; or with Aᵀ, later j."""
    x = _zeros(chain, 1)[0]
    for k in range(len(sent)):
        i = k if way == FORWARD else len(sent) - 1 - k
        if k:
            _move(x, chain, i if way == FORWARD else i + 1, way)
        for s in range(_size(chain)):
            out[i, s] += received[i] * x[s]
            x[s] += inputs[i, s] * sent[i]


@compiled((_CHAIN, _MATRIX, _VECTOR, int64, int64))
def transition(chain: Chain, U: Array, weights: Array, start: int, stop: int) -> Array:
    """T such that an error e of the state's estimate at row `start` is e T by row `stop`."""
    size = _size(chain)
    T = _zeros(chain, size)
    for k in range(size):
        T[k, k] = 1.0
        for i in range(start, stop):
            seen = 0.0
            for s in range(size):
                seen += _h(chain, i, s) * T[k, s]
            for s in range(size):
                T[k, s] -= U[i, s] * weights[i] * seen
            _move(T[k], chain, i + 1, FORWARD)
    return T[:, :size]
