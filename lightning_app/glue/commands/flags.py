"""How the command line spells the options that messages name by their keywords."""

# Where a flag is not simply the keyword with dashes.
FLAGS = {
    "dt_s": "dt",
    "channels": "channel",
    "highpass_hz": "highpass",
    "lowpass_hz": "lowpass",
    "segment_s": "segment",
    "wave_band_hz": "wave-band",
    "more_measures": "measures",
    "periods_s": "periods",
    "dampings": "damping",
    "distance_km": "distance",
    "vs30_m_s": "vs30",
    "network_class": "network",
}


def as_flag(name: str, value: object) -> str:
    flag = FLAGS.get(name, name.replace("_", "-"))
    if value is False:
        return f"--no-{flag}"
    if value is None or value is True:
        return f"--{flag}"
    values = value if isinstance(value, list) and name != "clip" else [value]
    if name in ("periods_s", "dampings", "more_measures", "wave_band_hz"):
        return f"--{flag} {' '.join(map(_word, values))}"
    return " ".join(f"--{flag} {_word(each)}" for each in values)


def _word(value: object) -> str:
    if isinstance(value, list):  # a span, or rails
        return ":".join(map(_word, value))
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
