import os
from pathlib import Path

import pytest

pytest_plugins = ["pytester"]
ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    """These tests use the checkout's package and its debug build, with nothing installed."""
    target = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
    monkeypatch.setenv("FMUBENCH_PROGRAM", str(target / "debug" / "fmubench"))
    monkeypatch.setenv("FMUBENCH_STATE_DIR", str(tmp_path / "state"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "fmubench.pytest_plugin")
    monkeypatch.chdir(tmp_path)
