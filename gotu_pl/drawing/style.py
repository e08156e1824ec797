"""The settings under which every figure is made and saved."""

from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from matplotlib import font_manager

# For the characters that the main font lacks. The first two come with matplotlib, and have the letters of mathematics.
# The rest are usual on Linux, macOS and Windows. Of a character that no font has, matplotlib warns.
_FALLBACK_FONTS = (
    "DejaVu Serif",
    "STIXGeneral",
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "Arial Unicode MS",
    "Microsoft YaHei",
)


def figure_style() -> AbstractContextManager[None]:
    """Within this context, users' text is drawn as it is."""
    installed = font_manager.get_font_names()
    settings: Any = {
        "font.family": [*matplotlib.rcParams["font.family"], *(name for name in _FALLBACK_FONTS if name in installed)],
        "font.size": 9,
        "axes.titlesize": 9,
        "figure.titlesize": 9,
        "legend.fontsize": 8,
        "xtick.labelsize": 8,
        "ytick.labelsize": 8,
        "lines.linewidth": 1.3,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "text.parse_math": False,  # a $ in a label is text
        "text.usetex": False,
        "pdf.fonttype": 42,  # journals refuse matplotlib's default, Type 3
    }
    return matplotlib.rc_context(settings)
