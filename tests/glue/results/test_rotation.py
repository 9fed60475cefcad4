from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from lightning_app import InputError, Result
from lightning_app.analysis.recording import horizontal_pair
from lightning_app.glue.results.results import rotd
from tests.made_up import made_up


@pytest.mark.parametrize(
    ("names", "pair"),
    [
        ("HNZ HNE HNN", "HNE HNN"),
        ("XX.A..HN1 XX.B..HN2 XX.A..HN2", "XX.A..HN1 XX.A..HN2"),
        ("E-W U-D N-S", "E-W N-S"),
        ("NS1 EW2 EW1", "NS1 EW1"),
        ("360Deg Up 90Deg", "360Deg 90Deg"),
        ("S16W Up S74E", "S16W S74E"),
        ("acc_z acc_x acc_y", "acc_x acc_y"),
        ("H1 H2 V", "H1 H2"),
        ("HNE BHN HNZ", None),
        ("000 045", None),
        ("1 2 3", None),
        ("column1 column2", None),
    ],
)
def test_horizontals_are_found_by_name_and_never_guessed(names, pair):
    found = horizontal_pair([made_up(component=name)[0] for name in names.split()])
    assert (found and " ".join(result.record.component for result in found)) == pair


def test_a_channel_and_its_later_starting_copy_are_aligned_into_motion_along_the_diagonal():
    start = datetime(2020, 1, 1, tzinfo=UTC)
    first = replace(made_up(start_time=start)[0], periods_s=[0.1, 0.5], dampings=[0.05, 0.1])
    later = replace(first.record, values=first.record.values[5:], start_time=start + timedelta(seconds=0.1))
    found = rotd(first, Result(later, first.ensemble[:, 5:]))
    np.testing.assert_allclose(found["rotd100"].draws, np.sqrt(2) * first.response.draws, rtol=0.001)
    np.testing.assert_allclose(found["rotd50"].draws, first.response.draws, rtol=0.001)
    np.testing.assert_allclose(found["rotd50"].zero_fill, first.response.zero_fill, rtol=0.001)


@pytest.mark.parametrize(
    ("other", "cause"), [({"dt_s": 0.01}, "steps"), ({"units": "counts"}, "known units"), ({"draws": 3}, "draws")]
)
def test_channels_that_do_not_match_are_refused(other, cause):
    results = [made_up(component="HNE")[0], made_up(component="HNN", **other)[0]]
    assert horizontal_pair(results) is None
    with pytest.raises(InputError, match=cause):
        rotd(*results)
