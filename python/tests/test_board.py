import math
from pathlib import Path

import pytest

import fmubench


def test_a_script_has_the_shell_topics_parameters_and_files():
    Path("up.txt").write_text("hello")
    with fmubench.connect("sim:", options=["--serial", "SN-7"]) as board:
        assert (board.serial, board.slot, board.is_virtual) == ("SN-7", "sim:", True)
        assert "PX4 git-hash" in board.shell("ver all")
        assert board.listen("sensor_accel")["z"] == pytest.approx(-9.8, abs=1)
        board.set_param("MC_ROLL_P", 0.1)
        assert board.param("mc_roll_p") == 0.1
        board.put("up.txt", "deep/up.txt")
        assert board.listdir("deep") == {"up.txt": 5}
        board.get("deep/up.txt", "down.txt")
        with pytest.raises(fmubench.Refused, match="arm"):
            board.shell("commander arm -f")
        with pytest.raises(fmubench.BoardError, match="not found"):
            board.shell("no_such_command", may_fail=True)
    assert Path("down.txt").read_text() == "hello"
    assert (board.report_dir / "report.html").exists()


@pytest.mark.parametrize("value", [0.6, math.nan])
def test_a_figure_outside_its_limits_fails_at_the_end(value):
    with pytest.raises(fmubench.BoardError, match="current"), fmubench.connect("sim:") as board:
        held = board.measure("current", value, "A", max=0.5)
    assert held is False


def test_a_question_that_nobody_answers_is_a_skip():
    with fmubench.connect("sim:") as board:
        board.ask("Is the LED green?")
    assert '"exit": "skipped"' in (board.report_dir / "results.json").read_text()


def test_a_bad_flag_and_a_missing_board_are_told_apart():
    with pytest.raises(fmubench.HostError, match="status 2"):
        fmubench.connect("sim:", options=["--no-such-flag"])
    with pytest.raises(fmubench.BoardError, match="no heartbeat"):
        fmubench.connect("sim:wedged", options=["--connect-timeout", "0.2"])
