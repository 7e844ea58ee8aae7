"""The tails of the F and t distributions."""

import math


def f_tail(f: float, numerator: float, denominator: float) -> float:
    """Return the chance of an F at least so large, with these degrees of freedom."""
    return _incomplete_beta(denominator / 2, numerator / 2, denominator / (denominator + numerator * f))


def t_limit(confidence: float, freedom: float) -> float:
    """Return the t within plus and minus which so much of the distribution lies."""
    low, high = 0.0, 1e4
    while high - low > 1e-10 * high:
        middle = (low + high) / 2
        low, high = (middle, high) if f_tail(middle**2, 1, freedom) > 1 - confidence else (low, middle)
    return high


def _incomplete_beta(a: float, b: float, x: float) -> float:
    """Return the regularised incomplete beta function, by its continued fraction (DLMF 8.17.22)."""
    if not 0 < x < 1:
        return float(x >= 1)
    if x > (a + 1) / (a + b + 2):
        return 1 - _incomplete_beta(b, a, 1 - x)
    fraction = 1.0
    for term in range(2 * (30 + 3 * math.isqrt(math.ceil(max(a, b)))), 0, -1):
        m = term // 2
        top = -(a + m) * (a + b + m) if term % 2 else m * (b - m)
        fraction = 1 + top * x / ((a + term - 1) * (a + term)) / fraction
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / a / fraction
