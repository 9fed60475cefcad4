import os
import subprocess
import sys

import pytest

KERNEL = "from lightning_app.numerics.compiling import compiled\n\n@compiled\ndef twice(x):\n    return 2 * x\n"


@pytest.mark.slow
@pytest.mark.parametrize("writable", [True, False])
def test_kernels_run_with_nowhere_to_write_and_are_kept_where_there_is(tmp_path, writable):
    (tmp_path / "kernel.py").write_text(KERNEL)
    # A file in a folder's place stops even an administrator from writing there.
    home = tmp_path / "home"
    home.touch()
    if not writable:
        (tmp_path / "__pycache__").touch()
    environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": ""}
    script = "import kernel; assert kernel.twice(21) == 42 and kernel.twice.signatures"
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path, env=environment)
    assert any(tmp_path.rglob("*.nbi")) == writable
