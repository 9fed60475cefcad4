"""The classical rival: a Bayesian autoregression that drifts in time, for one channel or several, by Gibbs sampling.

A sample is a weighted sum of its own channel's past and of the other channels', plus Gaussian noise. The first few
weights and the noise's variance drift. Each sweep draws the weights, the variance and then all lost samples at once,
so both sides of a gap count. It knows no physics.

Every step is a linear model, and each is drawn the same way: add the model's own noise to the data and to the
prior's mean, and solve the least-squares problem.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg, ndimage, special

from lightning_app.numerics.compiling import compiled
from lightning_app.records import Floats

OWN_LAGS, CROSS_LAGS = 24, 12
DRIFTING_LAGS, COSINES = 6, 8  # the first lags' weights drift, as a sum of so many cosines over the record
KNOT_SPACING = 10  # samples between the steps of the log variance's random walk
ENVELOPE_WIDTH = 40  # samples: of the Gaussian window that gives the first guess at the variance
WIDEST = 3  # observed peaks: the prior spread of a lost sample, without which long gaps blow up
BURN_IN, THINNING = 150, 2  # sweeps
JITTER = 1e-12  # of the diagonal: a smooth record's equations are singular to double precision without it


class _Variance:
    """The variance of some Gaussian terms, under a prior that is worth `count` terms whose squares sum to `total`."""

    def __init__(self, value: float, total: float, count: int) -> None:
        self.value, self._total, self._count = value, total, count

    def draw(self, terms: Floats, rng: np.random.Generator) -> None:
        self.value = (self._total + terms @ terms) / rng.chisquare(self._count + terms.size)


class _Weights:
    """One channel's regression on the past. Lags count in the series in which the channels take turns."""

    def __init__(self, channels: int, samples: int) -> None:
        own, orders = np.arange(1, OWN_LAGS + 1), np.arange(1, COSINES + 1)
        cross = np.array([lag for lag in range(channels * (CROSS_LAGS + 1)) if lag % channels], int)
        self.steady_lags, self.drifting_lags = np.r_[channels * own, cross], channels * own[:DRIFTING_LAGS]
        self.cosines = np.cos(np.pi * orders[:, None] * (np.arange(samples) + 0.5) / samples)
        # Own, cross and drifting weights each have a prior variance, and far lags and quick drifts get less of it.
        self.groups = [
            (_Variance(1.0, 1.0, 1), 1 / own),
            (_Variance(0.01, 1e-4, 1), 1 / (1 + cross // channels)),
            (_Variance(0.03, 0.01, 1), np.outer(1 / orders, own[:DRIFTING_LAGS] ** -0.5).ravel()),
        ]

    def draw(self, past: Floats, noise_sd: Floats, rng: np.random.Generator) -> Floats:
        """The filter (lag, time) that turns the series into this channel's noise, given `past` (lag, time)."""
        trust = np.where(np.arange(noise_sd.size) < OWN_LAGS, 0, 1 / noise_sd)  # the first samples have no past
        drifting = self.cosines[:, None] * (past[self.drifting_lags] * trust)
        design = np.concatenate([past[self.steady_lags] * trust, drifting.reshape(-1, trust.size)])
        prior_sd = np.concatenate([np.sqrt(variance.value) * shape for variance, shape in self.groups])
        normal = design @ design.T
        ridge = prior_sd**-2 + JITTER / 10 * normal.diagonal()
        right = design @ _noisy(past[0] * trust, rng) + np.sqrt(ridge) * rng.standard_normal(ridge.size)
        weights = linalg.cho_solve(linalg.cho_factor(normal + np.diag(ridge), check_finite=False), right)

        own, cross, drift = parts = np.split(weights, [OWN_LAGS, self.steady_lags.size])
        for (variance, shape), part in zip(self.groups, parts, strict=True):
            variance.draw(part / shape, rng)
        taps = np.zeros(past.shape)
        taps[0], taps[self.steady_lags] = 1, -np.r_[own, cross][:, None]
        taps[self.drifting_lags] -= drift.reshape(COSINES, DRIFTING_LAGS).T @ self.cosines
        return taps


class _Walk:
    """A log variance that takes a random step at each knot."""

    def __init__(self, samples: int, channels: int, step_variance: float) -> None:
        self.starts, self.log_variance = np.arange(0, samples, KNOT_SPACING), np.zeros(samples)
        self.step = _Variance(step_variance, 0.2, 4)
        # The log of a sum of squares is taken as Gaussian, with the mean and variance of a log chi-square.
        half_count = channels * np.diff(self.starts, append=samples) / 2
        self.bias, self.trust = special.digamma(half_count) + np.log(2), special.polygamma(1, half_count) ** -0.5

    def draw(self, noise: Floats, rng: np.random.Generator) -> None:
        """Follow the size of `noise` (channel, time)."""
        seen = np.log(np.add.reduceat((noise**2).sum(axis=0) + 1e-14, self.starts)) - self.bias
        pull, kicks = 1 / self.step.value, rng.standard_normal(seen.size - 1) / np.sqrt(self.step.value)
        diagonal = self.trust**2 + pull * np.convolve(np.ones(kicks.size), [1, 1])
        right = self.trust * _noisy(self.trust * seen, rng) + np.convolve(kicks, [-1, 1])
        knots = linalg.solveh_banded([diagonal, np.full(seen.size, -pull)], right, lower=True, check_finite=False)
        self.step.draw(np.diff(knots), rng)
        self.log_variance = np.interp(np.arange(noise.shape[1]), self.starts + (KNOT_SPACING - 1) / 2, knots)


def sample(values: Floats, draws: int, rng: np.random.Generator) -> Floats:
    """(draw, channel, time) completions of `values` (channel, time), which are NaN where lost."""
    lost, (channels, samples) = np.isnan(values), values.shape
    centre, scale = np.nanmedian(values, axis=1, keepdims=True), np.nanstd(values, axis=1, keepdims=True)
    observed = np.nan_to_num((values - centre) / scale)
    power, share = ndimage.gaussian_filter1d(np.array([observed**2, ~lost]), ENVELOPE_WIDTH)
    envelope = np.sqrt(power / np.maximum(share, 1e-9) + 1e-8)

    # The chain starts from straight lines across the gaps, roughened so that they do not pass for a smooth signal.
    time, reach = np.arange(samples), channels * OWN_LAGS
    lines = np.array([np.interp(time, time[~gone], row[~gone]) for row, gone in zip(observed, lost, strict=True)])
    series = np.pad((lines + 0.3 * envelope * lost * rng.standard_normal(lost.shape)).T.ravel(), (reach, 0))
    past = sliding_window_view(series, reach + 1).reshape(samples, channels, -1).transpose(1, 2, 0)[:, ::-1]
    unknown = reach + np.flatnonzero(lost.T)
    noise_sd, widest = envelope * np.exp(-0.5), WIDEST * np.abs(observed).max()

    weights = [_Weights(channels, samples) for _ in values]
    shared, own = _Walk(samples, channels, 0.1), [_Walk(samples, 1, 0.02) for _ in values]
    ensemble = np.tile(values, (draws, 1, 1))
    for sweep in range(-BURN_IN, THINNING * draws):
        taps = np.array([weights[channel].draw(past[channel], noise_sd[channel], rng) for channel in range(channels)])
        noise = np.einsum("clt,clt->ct", taps, past)
        noise[:, :OWN_LAGS] = noise[:, OWN_LAGS : 2 * OWN_LAGS]
        noise_sd = _drawn_noise_sd(noise, shared, own, rng)

        # The first samples have only their envelope to go by.
        taps[:, 1:, :OWN_LAGS] = 0
        row_sd = np.where(time < OWN_LAGS, envelope, noise_sd)
        series[unknown] = 0
        band, right = _normal_equations(taps, row_sd, rng.standard_normal(lost.shape), series, unknown)
        ridge = widest**-2 + JITTER * band[0]
        band[0] += ridge
        right += np.sqrt(ridge) * rng.standard_normal(ridge.size)
        series[unknown] = linalg.solveh_banded(band[: unknown.size], right, lower=True, check_finite=False)
        if sweep >= 0 and sweep % THINNING == 0:
            ensemble[sweep // THINNING, lost] = (past[:, 0] * scale + centre)[lost]
    return ensemble


def _drawn_noise_sd(noise: Floats, shared: _Walk, own: list[_Walk], rng: np.random.Generator) -> Floats:
    """(channel, time). Channels share a walk, so one that is lost swells with the others; each has its own on top."""
    shared.draw(noise * np.exp([-walk.log_variance / 2 for walk in own]), rng)
    if len(own) > 1:
        for walk, row in zip(own, noise * np.exp(-shared.log_variance / 2), strict=True):
            walk.draw(row[None], rng)
    return np.exp([(shared.log_variance + walk.log_variance) / 2 for walk in own])


def _noisy(values: Floats, rng: np.random.Generator) -> Floats:
    return values + rng.standard_normal(values.size)


@compiled
def _normal_equations(
    taps: Floats, noise_sd: Floats, white: Floats, series: Floats, unknown: np.ndarray
) -> tuple[Floats, Floats]:
    """For the places `unknown` of the series, now 0, such that the taps (channel, lag, time) turn it into `white`.

    The matrix is in LAPACK's lower band form.
    """
    channels, width, samples = taps.shape
    band, right, terms = np.zeros((unknown.size, width)), np.zeros(unknown.size), np.empty(width)
    first = stop = 0  # the unknowns that the filter reaches
    for row in range(channels * samples):
        time, channel = divmod(row, channels)
        newest = row + width - 1
        while first < unknown.size and unknown[first] < row:
            first += 1
        while stop < unknown.size and unknown[stop] <= newest:
            stop += 1
        if first == stop:
            continue
        misfit, trust = white[channel, time], 1 / noise_sd[channel, time]
        for lag in range(width):
            misfit -= trust * taps[channel, lag, time] * series[newest - lag]
        count = stop - first
        for one in range(count):
            terms[one] = trust * taps[channel, newest - unknown[first + one], time]
        for one in range(count):
            right[first + one] += terms[one] * misfit
            for apart in range(count - one):
                band[first + one, apart] += terms[one] * terms[one + apart]
    return band.T, right
