#!/usr/bin/env python3
"""Records `fmubench --demo` as the animated picture in the README. It needs pyte, and Unix.

scripts/record_demo.py target/release/fmubench > docs/console.svg
"""

from __future__ import annotations

import itertools
import os
import pty
import select
import subprocess
import sys
import tempfile
import termios
import time
from html import escape

import pyte

COLUMNS, ROWS = 100, 30
CELL_WIDTH, CELL_HEIGHT = 8.4, 17
# A frame is taken this often, and shown for a shorter time.
PERIOD_S, SHOWN_S = 1.0, 0.5
LAST_FRAME_REPEATS = 8
LIMIT_S = 120
BACKGROUND, FOREGROUND = "#14171c", "#d6dae0"
# pyte names the terminal's palette by xterm's colours.
PALETTE = {
    "cd0000": "#ff6b6b",
    "00cd00": "#5fd38d",
    "cdcd00": "#e8c15a",
    "0000ee": "#6fb0ff",
    "cd00cd": "#cf9bf5",
    "00cdcd": "#5ccfe6",
    "7f7f7f": "#7d8590",
}


def draw_row(screen: pyte.Screen, row: int) -> str:
    shapes, column = [], 0
    cells = (screen.buffer[row][index] for index in range(COLUMNS))
    for (name, bold, reverse), run in itertools.groupby(cells, lambda c: (c.fg, c.bold, c.reverse)):
        text = "".join(cell.data for cell in run)
        x, width = column * CELL_WIDTH, len(text) * CELL_WIDTH
        column += len(text)
        colour = PALETTE.get(name, FOREGROUND)
        if reverse:
            box = f'x="{x:.1f}" width="{width:.1f}" height="{CELL_HEIGHT}"'
            shapes.append(f'<rect {box} fill="{colour}"/>')
            colour = BACKGROUND
        if text.strip():
            place = f'x="{x:.1f}" y="13" textLength="{width:.1f}"'
            weight = ' font-weight="bold"' if bold else ""
            shapes.append(f'<text {place} fill="{colour}"{weight}>{escape(text, False)}</text>')
    return "".join(shapes)


def film(terminal: int) -> list[list[str]]:
    """Presses r, types `arm` when it is asked for, and stops at the verdict."""
    screen = pyte.Screen(COLUMNS, ROWS)
    stream = pyte.ByteStream(screen)
    cues = [("VIRTUAL", b"r"), ("must be bare", b"arm"), ("arm", b"\r"), ("Reports:", b"")]
    frames, started = [], time.monotonic()
    while cues:
        if time.monotonic() > started + LIMIT_S:
            sys.exit(f"the screen never showed {cues[0][0]}")
        due = time.monotonic() + PERIOD_S
        while (left := due - time.monotonic()) > 0:
            if select.select([terminal], [], [], left)[0]:
                stream.feed(os.read(terminal, 1 << 16))
        frames.append([draw_row(screen, row) for row in range(ROWS)])
        if cues[0][0] in "\n".join(screen.display):
            os.write(terminal, cues.pop(0)[1])
    print(f"The verdict came after {time.monotonic() - started:.0f} s", file=sys.stderr)
    return frames + frames[-1:] * LAST_FRAME_REPEATS


def animate(frames: list[list[str]]) -> str:
    """The frames lie one below another, and slide past a window. Equal rows are drawn once."""
    rows = {row: number for number, row in enumerate(dict.fromkeys(itertools.chain(*frames)))}
    definitions = "\n".join(f'<g id="r{number}">{row}</g>' for row, number in rows.items())
    places = enumerate(itertools.chain(*frames))
    uses = "".join(f'<use href="#r{rows[row]}" y="{line * CELL_HEIGHT}"/>' for line, row in places)
    width, height = round(COLUMNS * CELL_WIDTH), ROWS * CELL_HEIGHT
    return f"""<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" \
width="{width}" height="{height}">
<style>
text {{ font: 14px "DejaVu Sans Mono", Menlo, Consolas, monospace; white-space: pre }}
#film {{ animation: play {len(frames) * SHOWN_S}s steps({len(frames)}) infinite }}
@keyframes play {{ to {{ transform: translateY(-{len(frames) * height}px) }} }}
</style>
<rect width="100%" height="100%" fill="{BACKGROUND}"/>
<defs>
{definitions}
</defs>
<g id="film">{uses}</g>
</svg>"""


def main() -> None:
    program = os.path.abspath(sys.argv[1])
    terminal, far_end = pty.openpty()
    termios.tcsetwinsize(terminal, (ROWS, COLUMNS))
    with tempfile.TemporaryDirectory() as folder:
        environment = {"TERM": "xterm-256color", "FMUBENCH_STATE_DIR": folder}
        console = subprocess.Popen(
            [program, "--demo"],
            stdin=far_end,
            stdout=far_end,
            cwd=folder,
            env=environment,
            start_new_session=True,
        )
        try:
            print(animate(film(terminal)))
        finally:
            console.kill()
            console.wait()


if __name__ == "__main__":
    main()
