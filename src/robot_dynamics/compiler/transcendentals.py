"""Branch-free elementary functions, good to a few units in the last place of the lane type.

LLVM would call the C library once per lane. Each function here reduces its argument to a small
interval, and sums as many terms of a power series as the type needs there.
"""

import itertools
import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache

import numpy as np

from robot_dynamics.compiler.ir import Value

_HALF_PI = Fraction("1.57079632679489661923132169163975144209858")
_LN_2 = Fraction("0.69314718055994530941723212145817656807550")


def _limits(x: Value) -> "np.finfo[np.floating]":
    return np.finfo(np.dtype(f"float{x.type.bits}"))


def _series(x: Value, coefficient: Callable[[int], float], reach: float) -> Value:
    """Return the sum of coefficient(n) xⁿ, for |x| <= reach, by Horner's rule."""
    negligible = float(_limits(x).eps) / 4
    count = next(n for n in itertools.count(1) if abs(coefficient(n)) * reach**n < negligible)
    total = x.like(coefficient(count - 1))
    for n in reversed(range(count - 1)):
        total = total * x + coefficient(n)
    return total


@cache
def _pieces(number: Fraction, bits: int) -> list[float]:
    """Return three terms of a number, of which the first two have so many bits each."""
    pieces = []
    for scale in (2**bits, 4**bits, 2**200):
        pieces.append(Fraction(round(number * scale), scale))
        number -= pieces[-1]
    return list(map(float, pieces))


def _reduce(x: Value, period: Fraction) -> tuple[Value, Value]:
    """Return (r, k) such that x = r + k period, with k an integer and |r| <= period / 2."""
    mantissa = _limits(x).nmant
    # Adding this pushes the fraction out of the mantissa, which leaves k in the lowest bits.
    shift = x.like(1.5 * 2.0**mantissa)
    shifted = x * float(1 / period) + shift
    multiple = shifted - shift
    # Cody and Waite: the leading pieces have so few bits that their products with k are exact.
    for piece in _pieces(period, mantissa // 2 - 1):
        x = x - multiple * piece
    return x, shifted.bit_pattern() - shift.bit_pattern()


def _power_of_two(exponent: Value, like: Value) -> Value:
    limits = _limits(like)
    biased = exponent + (limits.maxexp - 1)
    return biased.binary("shl", limits.nmant).cast("bitcast", like.type.element)


def _shifted_sine(x: Value, quarter_turns: int) -> Value:
    r, quadrant = _reduce(x, _HALF_PI)
    square, reach = r * r, (math.pi / 4) ** 2
    sine = r * _series(square, lambda n: (-1) ** n / math.factorial(2 * n + 1), reach)
    cosine = _series(square, lambda n: (-1) ** n / math.factorial(2 * n), reach)
    quadrant = quadrant + quarter_turns
    value = sine.where((quadrant & 1).compare("ne", 0), cosine)
    return value.where((quadrant & 2).compare("ne", 0), -value)


def sin(x: Value) -> Value:
    """Return the sine. Accuracy falls off beyond |x| = 1e4 in float32, and 1e8 in float64."""
    return _shifted_sine(x, 0)


def cos(x: Value) -> Value:
    """Return the cosine, over the same range as `sin`."""
    return _shifted_sine(x, 1)


def _exp_parts(x: Value) -> tuple[Value, Value, Value]:
    """Return (e, a, b) such that exp(x) = (1 + e) a b. Two factors reach overflow and zero."""
    bound = 0.9 * _limits(x).maxexp
    r, k = _reduce(x.where(x > bound, bound).where(x < -bound, -bound), _LN_2)
    excess = r * _series(r, lambda n: 1 / math.factorial(n + 1), math.log(2) / 2)
    half = k.binary("ashr", 1)
    return excess, _power_of_two(half, x), _power_of_two(k - half, x)


def exp(x: Value) -> Value:
    """Return e to the power x."""
    excess, first, second = _exp_parts(x)
    return (1 + excess) * first * second


def expm1(x: Value) -> Value:
    """Return exp(x) - 1, without cancellation near zero."""
    excess, first, second = _exp_parts(x)
    return ((1 + excess) * first * second - 1).where(abs(x) < 0.34, excess)


def log(x: Value) -> Value:
    """Return the natural logarithm."""
    limits = _limits(x)
    subnormal = x < float(limits.smallest_normal)
    bits = x.where(subnormal, x * 2.0**limits.nmant).bit_pattern()
    # Split x into m 2ᵏ with m between √½ and √2.
    k = (bits - x.like(math.sqrt(0.5)).bit_pattern()).binary("ashr", limits.nmant)
    m = (bits - k.binary("shl", limits.nmant)).cast("bitcast", x.type.element)
    exponent = k.where(subnormal, k - limits.nmant).cast("sitofp", x.type.element)
    s = (m - 1) / (m + 1)
    result = 2 * s * _series(s * s, lambda n: 1 / (2 * n + 1), 0.0295) + exponent * float(_LN_2)
    result = result.where(x.compare("oeq", 0), -math.inf).where(x.compare("oeq", math.inf), x)
    return result.where(x.compare("ult", 0), math.nan)


def log1p(x: Value) -> Value:
    """Return log(1 + x), without cancellation near zero."""
    rounded = 1 + x
    correction = (x - (rounded - 1)) / rounded
    return log(rounded) + x.like(0).where(abs(x) < 1, correction)


def atan2(y: Value, x: Value) -> Value:
    """Return the angle of the point (x, y), in [-pi, pi]."""
    steep = abs(y) > abs(x)
    near, far = abs(y).where(steep, abs(x)), abs(x).where(steep, abs(y))
    upper = near > far * math.tan(math.pi / 8)
    t = near.where(upper, near - far) / far.where(upper, near + far)
    t = t.where(far.compare("oeq", 0), near)
    angle = t * _series(t * t, lambda n: (-1) ** n / (2 * n + 1), 0.1716)
    angle = angle.where(upper, angle + math.pi / 4)
    angle = angle.where(steep, math.pi / 2 - angle)
    return angle.where(x.bit_pattern() < 0, math.pi - angle).intrinsic("copysign", y)


def tanh(x: Value) -> Value:
    """Return the hyperbolic tangent."""
    decay = expm1(-2 * abs(x))
    return (decay / (decay + 2)).intrinsic("copysign", x)


def power(x: Value, y: Value) -> Value:
    """Return x to the power y. The error grows with the logarithm of the result."""
    size = exp(y * log(abs(x)))
    is_whole = y.intrinsic("floor").compare("oeq", y)
    is_odd = (y * 0.5).intrinsic("floor").compare("one", y * 0.5)
    of_negative = x.like(math.nan).where(is_whole, size.where(is_odd, -size))
    return size.where(x < 0, of_negative).where(y.compare("oeq", 0), 1)
