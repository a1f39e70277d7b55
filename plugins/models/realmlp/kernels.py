"""The element-wise work of a training step, each stage in one vectorised pass over memory.

An array of int16 holds bfloat16 values, which NumPy and numba lack. Features are laid out (feature, row).
The exponential and the sine are polynomials, good to about 1e-5, because calls to libm do not vectorise.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload as register_overload
from numpy import float32 as f32
from numpy import uint32 as u32

from harness import Array

ACTIVATIONS = ("selu", "silu", "mish")

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def _kernel(function: _Function) -> _Function:
    return cast(_Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def _scalar(function: _Function) -> _Function:
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
    return cast(_Function, numba.njit(forceinline=True, **options)(function))


def _widen(stored: Any) -> Any:
    """A stored value as a float32. Exists only in compiled code."""


def _narrow(value: Any, like: Any) -> Any:
    """A float32 in the storage type of `like`. Exists only in compiled code."""


# Nothing calls these two by name. "register" in a decorator is what puts a function's code in the fit's key.
@register_overload(_widen, strict=False)
def _widen_by_type(stored: Any) -> Any:
    if stored == numba.float32:
        return lambda stored: stored
    return lambda stored: u32(u32(stored) << u32(16)).view(f32)


@register_overload(_narrow, strict=False)
def _narrow_by_type(value: Any, like: Any) -> Any:
    if like == numba.float32:
        return lambda value, like: value
    return lambda value, like: np.int16(u32(f32(value).view(u32) + u32(0x8000)) >> u32(16))


@_scalar
def _exp(x: Any) -> Any:
    power = min(max(x, f32(-20)), f32(20)) * f32(1.442695041)
    whole = np.floor(power + f32(0.5))
    r = (power - whole) * f32(0.693147181)
    series = f32(1) + r * (f32(1) + r * (f32(1 / 2) + r * (f32(1 / 6) + r * (f32(1 / 24) + r * f32(1 / 120)))))
    return series * np.int32(np.int32(whole + f32(127)) << 23).view(f32)


@_scalar
def _cos_sin(angle: Any) -> Any:
    """From the half angle, which lies within a quarter turn of 0 once whole turns are taken off."""
    turns = angle * f32(1 / (2 * np.pi))
    half = (turns - np.floor(turns + f32(0.5))) * f32(np.pi)
    q = half * half
    sin = half * (f32(1) - q * (f32(1 / 6) - q * (f32(1 / 120) - q * (f32(1 / 5040) - q * f32(1 / 362880)))))
    cos = f32(1) - q * (f32(1 / 2) - q * (f32(1 / 24) - q * (f32(1 / 720) - q * f32(1 / 40320))))
    return f32(1) - f32(2) * sin * sin, f32(2) * sin * cos


@_scalar
def _activation(x: Any, which: int) -> Any:
    """The value and the derivative of `ACTIVATIONS[which]`."""
    e = _exp(x)
    if which == 0:
        gain, floor = f32(1.050700987), f32(1.758099341)
        return (gain * x if x > 0 else floor * e - floor), (gain if x > 0 else floor * e)
    sigmoid = e / (f32(1) + e)
    if which == 1:
        return x * sigmoid, sigmoid * (f32(1) + x * (f32(1) - sigmoid))
    tanh = f32(1) - f32(2) / (e * (e + f32(2)) + f32(2))
    return x * tanh, tanh + x * sigmoid * (f32(1) - tanh * tanh)


@_scalar
def _scramble(counter: Any) -> Any:
    """32 random-looking bits for each value of a counter."""
    bits = u32(u32(counter) * u32(0x9E3779B1))
    return u32(u32(bits ^ (bits >> u32(15))) * u32(0x85EBCA77))


@_kernel
def gather(dense: Array, codes: Array, table: Array, rows: Array, features: Array) -> None:
    """Fill `features` with these rows' dense columns, then their embeddings."""
    columns, size = dense.shape[1], table.shape[1]
    for i in range(len(rows)):
        for column in range(columns):
            features[column, i] = dense[rows[i], column]
        for column in range(codes.shape[1]):
            level = codes[rows[i], column]
            for k in range(size):
                features[columns + column * size + k, i] = table[level, k]


@_kernel
def gather_backward(codes: Array, rows: Array, gradient: Array, d_table: Array) -> None:
    size = d_table.shape[1]
    for column in range(codes.shape[1]):
        for i in range(len(rows)):
            level = codes[rows[i], column]
            for k in range(size):
                d_table[level, k] += gradient[column * size + k, i]


@_kernel
def periodic(
    numbers: Array, frequency: Array, phase: Array, mix: Array, offset: Array, cos: Array, sin: Array, out: Array
) -> None:
    """Embed each number in `out`, keeping its waves in `cos` and `sin` for the backward pass."""
    columns, waves, mixed = mix.shape
    rows = numbers.shape[1]
    for column in range(columns):
        for wave in range(waves):
            speed, shift = f32(2 * np.pi) * frequency[column, wave], phase[column, wave]
            for i in range(rows):
                cos[column, wave, i], sin[column, wave, i] = _cos_sin(speed * numbers[column, i] + shift)
        for k in range(mixed):
            bias = offset[column, k]
            for i in range(rows):
                out[column, k, i] = bias
            for wave in range(waves):
                share = mix[column, wave, k]
                for i in range(rows):
                    out[column, k, i] += share * cos[column, wave, i]


@_kernel
def periodic_backward(
    numbers: Array,
    mix: Array,
    cos: Array,
    sin: Array,
    gradient: Array,
    d_frequency: Array,
    d_phase: Array,
    d_mix: Array,
) -> None:
    columns, waves, mixed = mix.shape
    for column in range(columns):
        for wave in range(waves):
            by_phase, by_speed = f32(0), f32(0)
            for k in range(mixed):
                with_cos, with_sin, with_both = f32(0), f32(0), f32(0)
                for i in range(numbers.shape[1]):
                    with_cos += gradient[column, k, i] * cos[column, wave, i]
                    term = gradient[column, k, i] * sin[column, wave, i]
                    with_sin += term
                    with_both += term * numbers[column, i]
                d_mix[column, wave, k] = with_cos
                by_phase -= mix[column, wave, k] * with_sin
                by_speed -= mix[column, wave, k] * with_both
            d_phase[column, wave], d_frequency[column, wave] = by_phase, f32(2 * np.pi) * by_speed


@_kernel
def activate(
    sums: Array, bias: Array, bend: Array, which: int, dropout: float, seed: int, out: Array, by_bend: Array
) -> None:
    """Bias, activation and dropout. `sums` is overwritten with the derivative of `out` by it."""
    rows, units = sums.shape
    threshold, boost = u32(dropout * 2**32), f32(1 / (1 - dropout))
    for i in range(rows):
        for j in range(units):
            stored = sums[i, j]
            x = _widen(stored) + bias[j]
            value, slope = _activation(x, which)
            kept = boost if _scramble(seed + i * units + j) >= threshold else f32(0)
            out[i, j] = _narrow(kept * (x + bend[j] * (value - x)), stored)
            by_bend[i, j] = _narrow(kept * (value - x), stored)
            sums[i, j] = _narrow(kept * (f32(1) + bend[j] * (slope - f32(1))), stored)


@_kernel
def activate_backward(gradient: Array, by_sum: Array, by_bend: Array, d_bias: Array, d_bend: Array) -> None:
    """Turn the gradient by a layer's output into the gradient by its sums, in place."""
    rows, units = gradient.shape
    for i in range(rows):
        for j in range(units):
            stored = gradient[i, j]
            passed = _widen(stored) * _widen(by_sum[i, j])
            d_bias[j] += passed
            d_bend[j] += _widen(stored) * _widen(by_bend[i, j])
            gradient[i, j] = _narrow(passed, stored)


@_kernel
def adam(state: Array, gradient: Array, scaled: Array, segments: Array, factors: Array, settings: Array) -> None:
    """One AdamW step on `state`: rows of values, mean gradients and mean squared gradients.

    Each segment has factors for the rate and the decay, and a gain. The network computes with `scaled`, the values
    times their gain, and `gradient` is by those. It is left at zero.
    """
    rate, decay, beta, first_correction, second_correction = (
        settings[0],
        settings[1],
        settings[2],
        settings[3],
        settings[4],
    )
    for segment in range(len(factors)):
        own_rate, gain = rate * factors[segment, 0], factors[segment, 2]
        shrink, stride = f32(1) - own_rate * decay * factors[segment, 1], own_rate * first_correction
        for i in range(np.uint64(segments[segment]), np.uint64(segments[segment + 1])):
            stored = gradient[i]
            g = _widen(stored) * gain
            mean = f32(0.9) * state[1, i] + f32(0.1) * g
            square = beta * state[2, i] + (f32(1) - beta) * g * g
            value = shrink * state[0, i] - stride * mean / (np.sqrt(square * second_correction) + f32(1e-8))
            state[0, i], state[1, i], state[2, i] = value, mean, square
            scaled[i] = _narrow(value * gain, stored)
            gradient[i] = 0
