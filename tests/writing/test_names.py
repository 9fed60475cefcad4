from pathlib import PurePosixPath, PureWindowsPath

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from lightning_app.writing.names import safe_name, unused_name


@pytest.mark.slow
@given(st.text())
@example("../x")
@example("..")
@example("C:\\x")
@example("é" * 300)
@example("bad\udcff")
def test_any_text_becomes_one_visible_component(text):
    name = safe_name(text)
    assert PurePosixPath(name).parts == PureWindowsPath(name).parts == (name,)
    assert name[0] not in ".-" and len(name.encode()) < 200


def test_ordinary_names_are_kept_and_devices_are_not():
    names = ["BK.CMB.00.HNE", "E-W", "L'Aquila 2009", "nul"]
    assert [safe_name(name) for name in names] == ["BK.CMB.00.HNE", "E-W", "L_Aquila_2009", "_nul"]


def test_names_that_differ_only_in_case_are_kept_apart():
    taken = set()
    assert [unused_name(name, taken) for name in ("a", "A", "a-2")] == ["a", "A-2", "a-2-2"]
