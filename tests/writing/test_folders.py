import pytest

from lightning_app.writing.atomic import written_whole
from lightning_app.writing.manifests import held


def test_drafts_are_cleared_at_whatever_moment_their_process_was_killed(tmp_path):
    cleared = [".partial-made", ".partial-writing/new/a/acc", ".partial-swapped/new", ".partial-swapped/old/acc"]
    kept = [".partial-swapping/new/a", ".partial-swapping/old/acc", ".partial-users/notes"]
    for name in cleared + kept:
        (tmp_path / name).mkdir(parents=True)
    with held(tmp_path):
        assert sorted(path.name for path in tmp_path.glob(".partial-*")) == [".partial-swapping", ".partial-users"]
    assert all((tmp_path / name).exists() for name in kept)


def test_a_task_that_outlives_its_run_leaves_no_half_result(tmp_path):
    with pytest.raises(OSError, match="interrupted"), written_whole(tmp_path / "a") as draft:
        with written_whole(draft / "first") as first:
            first.touch()
        with held(tmp_path):
            pass
        with written_whole(draft / "second") as second:
            second.touch()
    assert not (tmp_path / "a").exists()
