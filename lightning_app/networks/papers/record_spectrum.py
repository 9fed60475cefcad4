"""What a record says about its own spectrum beyond what the network sees in a window, and what it leaves uncertain.

A window of 16 samples cannot show that a record was high-passed, or that a site resonates throughout. So the network's
prediction errors on a completed record are not white. A second autoregression, the same at all times, whitens them.
Its coefficients are drawn from their posterior, so each turn of a chain has a spectrum of its own.
"""

from collections.abc import Sequence

import numpy as np
from torch import Tensor
from torch.linalg import cholesky_ex, solve_triangular
from torch.nn.functional import pad

from lightning_app.networks.papers.predictor import Predictor
from lightning_app.records import Floats

ORDER = 40  # samples, which resolve about 0.6 Hz at 50 Hz
# The coefficients' prior has two parts. Each coefficient varies on its own, by less at longer lags. They also vary
# together, which shapes the lowest frequencies, where a recorder's high-pass acts.
OWN_SD, OWN_DECAY_LAGS = 0.04, 16
SHARED_SD, SHARED_LAGS = 0.25, 20
# A completed record counts its own fills as evidence, and a short chain cannot wander far enough to make up for that.
# So each turn's amplitude spectrum also gets a smooth random factor, whose ln has a variance in proportion to the share
# of samples lost. These are its standard deviations at a share of 1: of its level, of each of its few cosines, and of
# all those together towards the Nyquist frequency, where a record is weakest and the observed samples say least.
LEVEL_SD, COSINE_SD, HIGH_END_SD = 0.33, 0.23, 0.5
COSINES = 3


def corrected(
    network: Predictor,
    taps: Tensor,
    series: Tensor,
    valid: Tensor,
    lost_share: float,
    rngs: Sequence[np.random.Generator],
) -> Tensor:
    """The network's taps (chain, time, lag), followed by a filter that is drawn for each chain.

    Args:
        network: Gives the device.
        taps: Oldest sample first. Their output is the prediction error in units of the noise level.
        series: (chain, time), each chain's completed record.
        valid: (time,), where a prediction was made from samples that truly came before it.
        lost_share: Of the samples in `series`.
        rngs: One for each chain.
    """
    errors = (taps * _lagged(series, taps.shape[-1])).sum(-1) * valid
    lagged = _lagged(errors, ORDER + 1)
    # With one white error more, so that a record shorter than a window has something to divide by.
    gram = lagged.mT @ lagged + network.tensor(np.eye(ORDER + 1), taps.dtype)
    sum_of_squares = gram[:, -1:, -1:]
    weighted = gram * (valid.sum() / sum_of_squares)  # over the errors' variance

    # A Bayesian regression of each error on those before it.
    factor, _ = cholesky_ex(weighted[:, :-1, :-1] + network.tensor(_prior_precision(), taps.dtype))
    noise = network.tensor(np.stack([rng.standard_normal((ORDER, 1)) for rng in rngs]), taps.dtype)
    whitened = solve_triangular(factor, weighted[:, :-1, -1:], upper=False)
    whitening = pad(-solve_triangular(factor.mT, whitened + noise, upper=True), (0, 0, 0, 1), value=1)
    # The errors keep their variance, since the network's noise level is what was trained.
    whitening = whitening * (sum_of_squares / (whitening.mT @ gram @ whitening)).sqrt()

    smooth = network.tensor(np.stack([_smooth_filter(rng, lost_share) for rng in rngs]), taps.dtype)
    return _followed_by(_followed_by(taps, smooth), whitening[..., 0])


def _prior_precision() -> Floats:
    lag = np.arange(ORDER, 0, -1)
    own = np.diag((OWN_SD * np.exp(-lag / OWN_DECAY_LAGS)) ** 2)
    shared_sd = SHARED_SD * np.cos(np.pi / 2 * lag / (ORDER + 1))
    correlation = np.exp(-(((lag[:, None] - lag) / SHARED_LAGS) ** 2) / 2)
    return np.linalg.inv(own + np.outer(shared_sd, shared_sd) * correlation)


def _smooth_filter(rng: np.random.Generator, lost_share: float) -> Floats:
    """A short minimum-phase filter with a random gain, oldest sample first. The cosines of ln gain are its cepstrum."""
    lag = np.arange(1, COSINES + 1)
    cosines = COSINE_SD * rng.standard_normal(COSINES) + HIGH_END_SD * rng.standard_normal() * (-1) ** lag
    cepstrum = np.r_[LEVEL_SD * rng.standard_normal(), cosines * np.cos(np.pi / 2 * lag / (COSINES + 1))]
    response = np.fft.irfft(np.exp(np.fft.rfft(np.sqrt(lost_share) * cepstrum, 16 * COSINES)))
    return response[2 * COSINES :: -1]  # the rest has died away


def _lagged(series: Tensor, length: int) -> Tensor:
    """(chain, time, length): the samples up to each time, with zeros before the start."""
    return pad(series, (length - 1, 0)).unfold(1, length, 1)


def _followed_by(taps: Tensor, steady: Tensor) -> Tensor:
    """The taps of a filter that changes in time, followed by a `steady` one (chain, lag)."""
    (chains, times, lags), reach = taps.shape, steady.shape[1] - 1
    earlier, both = pad(taps, (0, 0, reach, 0)), taps.new_zeros(chains, times, lags + reach)
    for lag, weight in enumerate(steady.unbind(1)):
        both[..., lag : lag + lags].addcmul_(earlier[:, lag : lag + times], weight[:, None, None])
    return both
