"""The settings under which `Recorded` simulates a given recording: its rate, its scenario, its band and its noise."""

import numpy as np
from scipy import optimize, signal

from lightning_app.analysis.drawing import Drawing
from lightning_app.analysis.ensemble import Ensemble
from lightning_app.numerics.simulators import Parameter, Recorded
from lightning_app.numerics.simulators.recorded import passed
from lightning_app.records import Floats, InputError, Recording

LONGEST_STEP_S = 0.1  # coarser records are not accelerograms
_DRAWS, _BINS = 4, 48
_TYPICAL = {"magnitude": 6.0, "repi_km": 30.0, "vs30_m_s": 450.0}  # for the fit of the band, where nothing is known


def scenario_of(recording: Recording) -> dict[str, float]:
    """What is known of magnitude, repi_km and vs30_m_s, each brought within the simulator's range."""
    stated = recording.event.magnitude, recording.epicentral_distance_km, recording.site.vs30_m_s
    known = ((name, value) for name, value in zip(_TYPICAL, stated, strict=True) if value is not None)
    limits = Recorded.limits
    return {name: min(max(float(value), float(limits[name][0])), float(limits[name][1])) for name, value in known}


def settings_like(recording: Recording) -> dict[str, Parameter]:
    """Arguments of `Recorded`. What is not known keeps its wide default, and each range spans all the channels."""
    if recording.dt_s > LONGEST_STEP_S:
        raise InputError(
            f"{recording.name} has a step of {recording.dt_s:g} s, too coarse for an earthquake's; "
            "leave out --like, and name a simulator of its process, with that step, as --data.simulator"
        )
    scenario = scenario_of(recording)
    ground, _ = Recorded(dt_s=recording.dt_s, scatter=False).spectrum(
        {**_TYPICAL, **scenario, "mechanism": "normal"}, np.random.default_rng(0)
    )
    # The default method completes the channels, since gaps would spread power over the very bands that are weak.
    bands, refusal = [], InputError(f"{recording.name} has no sound channel that varies")
    for record, fills in zip(recording, Drawing(draws=_DRAWS).fills(recording), strict=True):
        if isinstance(fills, InputError):
            refusal = fills
        elif np.nanstd(record.values) and not record.faults:
            draws = Ensemble(Recording((record,)), (fills,)).draws()
            bands.append(_fitted_band(draws, record.dt_s, ground.frequency_hz, ground.density.mean(axis=1)))
    if not bands:
        raise refusal
    (highpass, lowpass, order, noise), (top_highpass, top_lowpass, top_order, top_noise) = np.sort(bands, 0)[[0, -1]]
    wide = {name: getattr(Recorded, name) for name in _TYPICAL}
    return wide | scenario | {
        "dt_s": recording.dt_s,
        "highpass_hz": f"log_uniform({highpass / 1.5:.3g}, {top_highpass * 1.5:.3g})",
        "lowpass_hz": f"log_uniform({lowpass / 1.5:.3g}, {top_lowpass * 1.5:.3g})",
        "lowpass_order": f"log_uniform({order / 1.5:.3g}, {top_order * 1.5:.3g})",
        "noise_db": f"uniform({noise - 10:.0f}, {top_noise + 5:.0f})",
    }  # fmt: skip


def _fitted_band(draws: Floats, dt_s: float, ground_hz: Floats, ground: Floats) -> Floats:
    """highpass_hz, lowpass_hz, lowpass_order and noise_db that turn the ground's spectrum into the draws'."""
    frequency_hz, density = signal.periodogram(draws, 1 / dt_s, ("tukey", 0.1))
    top_hz = 0.8 * frequency_hz[-1]  # above it, a digitiser's own filter sets in
    edges = np.unique(np.geomspace(2, max(4, 0.8 * frequency_hz.size), _BINS).astype(int))
    centre_hz, power = (np.add.reduceat(part, edges)[:-1] / np.diff(edges) for part in (frequency_hz, density.mean(0)))
    shape = np.interp(centre_hz, ground_hz, ground / np.trapezoid(ground, ground_hz), right=0)
    measured = np.log(power / draws.var() + 1e-30)

    def misfit(logs: Floats) -> Floats:
        level, highpass_hz, lowpass_hz, order, noise = np.exp(logs)
        return np.log(level * shape * passed(centre_hz, highpass_hz, lowpass_hz, order) + noise * 2 * dt_s) - measured

    # level, highpass_hz, lowpass_hz, order, and the noise's share of the power
    least, start, most = np.log([[1e-2, 0.03, 1, 0.5, 1e-8], [1, 0.1, top_hz / 2, 2, 1e-4], [1e3, 2, 4 * top_hz, 8, 1]])
    _, *band, noise = np.exp(optimize.least_squares(misfit, start, bounds=(least, most), loss="soft_l1").x)
    return np.array([*band, 10 * np.log10(noise)])
