"""The fixed code of all that can be noticed about a channel, with the sentence that tells of it.

Besides a flag's own details, a sentence may quote its times as {when}, and an option as {option:NAME=VALUE}.
"""

# fmt: off

from enum import StrEnum, auto

_NO_PLATEAU = " No plateau shows which samples were lost, as in a decimated copy of a clipped channel."


class Code(StrEnum):
    """Its value is its name in lower case."""

    wording: str

    def __new__(cls, value: str, wording: str = "") -> "Code":
        code = str.__new__(cls, value)
        code._value_, code.wording = value, wording
        return code


class Loss(Code):
    """Samples that are lost, and so are drawn. Each wording follows a count, such as "12 samples"."""

    GAP = auto(), "in gaps that nothing covers"
    EMPTY = auto(), "without a value"
    CONFLICTING_OVERLAP = auto(), "lost where overlapping segments conflict"
    MARKED_MISSING = auto(), "marked as missing"
    FILL_VALUE = auto(), "holding the fill value {value:.10g}"
    GAP_MARKER = auto(), "holding the gap marker {markers}"
    PADDING = auto(), "in padding at the ends"
    ZERO_FILL = auto(), "filled with zeros"
    CONSTANT_FILL = auto(), "filled with a constant"
    LINEAR_FILL = auto(), "filled with a straight line"
    SHARED_FILL = auto(), "filled where another channel is lost"
    FLAGGED_PADDING = auto(), "in blocks that the recorder flagged as padded"
    SPIKE = auto(), "in lone spikes"
    GARBAGE = auto(), "in bursts of garbage"
    OVERFLOW = auto(), "garbled where the digitiser overflowed and changed sign"
    CLIPPED = auto(), "clipped at the stored value {level:.7g}"
    CLIPPED_ON_A_SLOPE = auto(), "clipped at a level that slopes from {level:.7g} to {last:.7g}"
    CLIPPED_LIKE_SIBLING = auto(), "clipped at a level that the instrument shows elsewhere"
    BESIDE_CLIPPING = auto(), "squeezed beside a plateau"
    RINGING = auto(), "lost while the sensor rang after clipping"


class Finding(Code):
    """How a file was read."""

    MERGED_OVERLAP = auto(), "stored twice alike, and merged"
    DOUBTFUL_TIME = auto(), "whose times the recorder flagged as doubtful"
    FLAGGED_GLITCHES = auto(), "in blocks that the recorder flagged for glitches, where none was found"
    FLAGGED_IN_WEAK_MOTION = auto(), "in blocks that the recorder flagged as saturated, though they are weak"
    OFF_GRID = auto(), ("A segment starts off the sampling grid by {shift_s:.3g} s ({steps:.2f} of a step) and was "
        "moved to the nearest sample.")
    CLOCK_CORRECTED = auto(), ("The segments' own times show a rate of {rate_hz:.9g} Hz, and a header states "
        "{stated_hz:.9g} Hz. They were joined at the first, which moves none by more than {shift_s:.2g} s.")
    RESAMPLED = auto(), "The {count:,} samples are unevenly spaced, and were resampled to a step of {dt_s:.6g} s."
    TIMES_ROUNDED = auto(), "Times were moved by up to {shift_s:.2g} s to lie on the grid."
    TIMES_SHIFTED = auto(), "Times count from the first row, which the file puts at {first_s:.10g} s."
    SECONDS_ASSUMED = auto(), ("The times have no units and were taken as seconds; if they are not, head them 'time "
        "(ms)' or the like, or 'sample' if they count samples.")
    HOURS_ASSUMED = auto(), ("Times such as {time} were read as hours and minutes; if they are not, write them as "
        "0:{time}.")
    AMBIGUOUS_DATE = auto(), "The start time is left unknown: dates such as {date} may have the day or the month first."
    REPEATED_ROWS = auto(), "{count:,} row(s) that repeat an earlier one were merged with it."
    EMPTY_ROWS_SKIPPED = auto(), ("The empty rows below the column names were skipped; if they are lost samples, give "
        "{option:blank_lines=missing}.")
    EMPTY_ROWS_LOST = auto(), ("Empty rows ({count:,}; see {first}) were read as lost samples; if they are only "
        "spacing, give {option:blank_lines=skip}.")
    WRAPPED_LINES = auto(), "The lines of {count} values were read as one series."
    LEFT_OUT = auto(), "{name} was left out: {why}."
    UNREAD_MEMBERS = auto(), "{count} of the archive's files could not be read: {errors}."
    BROKEN_MEMBERS = auto(), "{count} of the archive's files could not be read: {errors}."
    OTHER_COUNT = auto(), "The header announces {announced:,} samples, and {found:,} follow."
    EXTRA_LINES = auto(), "The header announces fewer values than follow; {count:,} line(s) were left out."
    OTHER_PEAK = auto(), "The header gives a peak of {stated:.6g}, but the data's is {found:.6g}."
    READER_WARNING = auto(), "ObsPy warned: {text}"
    PROVIDER_WARNING = auto(), "The provider has flagged a problem with this record; see the comments in its file."
    UNITS_OVERRULED = auto(), "The values seem to be in {stated}, but were read as {given}, as given."
    SCALE_IGNORED = auto(), "The header's scale factor{value} was not applied."
    INVENTORY_IGNORED = auto(), "The station's metadata were not applied: {error}."
    BROKEN_COMPANION = auto(), "A file that describes it was not used. {error}."
    INVENTORY_ENDS = auto(), "The inventory ends at {time}, and its last gain was kept after that."
    GAIN_CHANGE = auto(), "The gain changes by a factor of {factor:.4g} at {time_s:g} s."
    RESPONSE_UNITS_CONFLICT = auto(), ("The response's first stage takes {stage}, but its sensitivity is for {stated}. "
        "It was read as {quantity}, which {channel} should hold.")
    CODE_CONFLICT = auto(), "{channel} should hold {quantity}, but its response is for {units}, which was followed."
    STAGES_IGNORED = auto(), "The response's stages cannot be evaluated ({error}), so only its sensitivity was applied."
    STAGES_FOLLOWED = auto(), "The response's stages give {ratio:.3g} times its stated sensitivity, and were followed."
    STAGES_RESCALED = auto(), ("The response's stages give {ratio:.3g} times its stated sensitivity, so they give only "
        "its shape.")
    OPPOSITE_SIGNS = auto(), ("The response's stages and its sensitivity have opposite signs, and the polarity was "
        "taken as {polarity}. No measure depends on it, but the sign of every export does.")
    EVENT_MISFIT = auto(), "The event's origin time, {time}, does not fit the record's."
    SLOW_TRANSIENT = auto(), ("After clipping, the sensor's baseline stepped by {share:.0%} of the peak and swung "
        "slowly back, which spoils periods over {period_s:.2g} s.")
    STORED_FINDING = auto(), "{text}"


class Caution(Code):
    """What the intervals of the lost samples do not allow for."""

    HIDDEN_ONSET = auto(), ("An onset is hidden: the motion began within {when}, and may have been far stronger there "
        "than the intervals allow. So nothing is called well determined.")
    HIDDEN_PEAK = auto(), ("Samples are lost in the strongest motion ({when}), where they could hide a larger peak "
        "than the intervals allow. So the peak, and all that it could move, is not called well determined.")
    LONG_GAP = auto(), ("The draws take a gap to resemble its surroundings. A burst that began and ended inside the "
        "{gap_s:.3g} s gap would leave no trace, and is not in the intervals.")
    FILLED_FROM_NEIGHBOUR = auto(), ("The fill comes from {instrument}, which saw {share:.0%} of what was lost, and "
        "shows the same motion from {low_hz:.2g} to {high_hz:.3g} Hz. The intervals take that sensor to be sound.")
    DRAWN_TOGETHER = auto(), ("The fill was drawn together with {instruments}, and follows it as far as the two are "
        "coherent. {option:apart} leaves it out.")
    OTHER_MODEL = auto(), ("This is not the default model, and its 95% intervals held {cover:.0%} of the lost samples "
        "and {psd_cover:.0%} of the PSD, on {on}. Test them on this record with gapspec check.")
    UNTESTED_MODEL = auto(), ("This is not the default model, and its 95% intervals may not hold the truth as often as "
        "they claim. Test them on this record with gapspec check.")
    NO_UNITS = auto(), "The units are {units}, so there are no seismic measures. Give {option:{remedy}} to get them."


class Limit(Code):
    """Where a channel falls short of showing one whole event. Some leave a part of its values unusable."""

    SEVERAL_EVENTS = auto(), ("The record holds {count} events, and its durations and energy span them all. The first "
        "lies within {when}; measure it alone with {option:end}.")
    CUT_IN_STRONG_MOTION = auto(), ("The record {ends} in strong motion. Its measures are those of a part of the "
        "event, and its PGD may owe much to the cut.")
    SENSITIVITY_ONLY = auto(), "Only this short-period sensor's sensitivity is known; give its full response."
    SWUNG_AFTER_CLIPPING = auto(), "The sensor swung slowly after it clipped."
    STARTS_LATE = auto(), "The record starts {late_s:.1f} s after the P wave was due; what it missed was drawn."
    ENDS_EARLY = auto(), ("The record ends {end_s:.0f} s after the origin, while the ground still shakes; what it "
        "missed was drawn.")
    CONTINUED = auto(), "The record missed {added_s:.0f} s of shaking that a sensor beside it saw; that was drawn."
    LONG_PERIODS_CUT = auto(), "The record ends before its longer periods have surely peaked."
    ENDS_GROWING = auto(), "The record ends in its strongest motion, so the peak may not have come yet."
    STARTS_FADING = auto(), "The record starts in its strongest motion, so the peak may have passed."
    LATER_EVENT = auto(), ("A later event was left out: {time_s:.0f} s after the origin, it shakes {size:.2g} times "
        "as hard.")
    OVERLAPPING_EVENT = auto(), "Another event begins {time_s:.0f} s after the origin, before the shaking has ended."
    NOISY_ENERGY = auto(), "The noise would make up {share:.0%} of the energy."
    NOISY_LONG_PERIODS = auto(), "At long periods the event is under twice the noise before it."
    BASELINE_STEP = auto(), "The baseline steps by {step_m_s2:.2g} m/s2 during the shaking, as when the sensor tilts."
    AMBIENT_NOISE = auto(), ("The record is steady ambient noise with no earthquake in it, so it has spectra but no "
        "ground-motion measures.")
    LOW_RATE = auto(), "At {rate_hz:.3g} samples a second, the record lacks the motion's higher frequencies."


class Fault(Code):
    """Why a channel does not show the true motion, however its gaps are filled. It gets no values."""

    DEAD = auto(), "Every sample has the same value: the channel is dead, or held at its limit."
    WEAK_COMPONENT = auto(), ("It moves only {share:.2%} as much as the instrument's strongest component: the "
        "channel has failed, or its gain is wrong.")
    PINNED = auto(), ("The sensor stayed at its limit for {duration_s:.3g} s at a stretch: it was driven far past its "
        "range.")
    ENDS_PINNED = auto(), "The sensor was driven far past its range: it is still at its limit when the record ends."
    OVERDRIVEN = auto(), ("The sensor was driven far past its range: its baseline stepped by {share:.0%} of the peak "
        "and swung slowly back, which is no motion of the ground.")
    SATURATED = auto(), ("The sensor saturated: its baseline stepped by {share:.0%} of the peak and swung slowly back."
        + _NO_PLATEAU)
    LONG_AT_LIMIT = auto(), ("The seismometer was at its own limit for {duration_s:.3g} s in all, and such a sensor is "
        "wrong between its plateaus too.")
    FILTERED_CLIPPING = auto(), ("The sensor saturated: its largest waves all end at about one level." + _NO_PLATEAU)
    AT_FULL_SCALE = auto(), ("The seismometer saturated: it reaches {peak_mm_s:.3g} mm/s, where its range and the "
        "digitiser's end." + _NO_PLATEAU)
    SHORT_OF_ACCELEROMETER = auto(), ("The seismometer saturated: it agrees with {instrument} in weak motion, but that "
        "accelerometer's peak velocity is at least {factor:.1f} times as large.")
    FLAGGED_SATURATED = auto(), "in blocks that the recorder flagged as saturated, where no plateau shows what was lost"
    PROVIDER_PROBLEM = auto(), "The provider says that this record has a problem; see the comments in its file."
    SATURATED_LIKE_SIBLING = auto(), "It reaches the level at which {channel} saturated, with no plateau."
    DECIMATED_COPY = auto(), "It is a decimated copy of {channel}, which is clipped; use that channel instead."
    IMPOSSIBLE_PEAK = auto(), "A peak of {peak:,.0f} {units} is no ground motion: the gain or the units must be wrong."
    IMPOSSIBLE_GAIN = auto(), "No seismic sensor has {step:.3g} {units} to a count: the gain must be wrong."
    GAIN_CONFLICT = auto(), ("The response's stages give {ratio:.3g} times its stated sensitivity, and nothing says "
        "which gain is right; correct the StationXML.")
    NO_SIGNAL = auto(), "There is too little signal: the event's motion is only {snr:.1f} times the noise."
    EARLIER_SHAKING = auto(), ("The ground shakes {size:.2g} times as hard just before the P wave is due: another "
        "event overlaps, or the origin time is wrong.")
    ENDS_BEFORE_PEAK = auto(), ("The record ends {end_s:.1f} s after the origin, before the strongest shaking has "
        "surely passed; the S wave is due at {s_wave_s:.1f} s.")
    STARTS_AFTER_PEAK = auto(), ("The record starts {start_s:.1f} s after the origin, and may have missed the "
        "strongest shaking; the S wave is due at {s_wave_s:.1f} s.")
    DISAGREES = auto(), ("It shows the same waveform as {channel} beside it, at {ratio:.2g} times the size; check both "
        "gains, or read the right one alone with {option:channels}.")
    STORED_FAULT = auto(), "{text}"


CODES = {code.value: code for kind in Code.__subclasses__() for code in kind}
