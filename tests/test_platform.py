import subprocess
import sys
from importlib.metadata import entry_points

import pytest

(SCRIPT,) = {point.module for point in entry_points(name="dementia-lightning")}


@pytest.mark.parametrize("platform", ["darwin", "win32"])
@pytest.mark.parametrize("module", ["dementia_lightning", "dementia_lightning.cache", SCRIPT])
def test_another_system_is_refused_in_one_line(platform, module):
    code = f"import sys; sys.platform = {platform!r}; import {module}"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert "only on Linux" in line
