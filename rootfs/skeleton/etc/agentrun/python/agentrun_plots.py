"""A matplotlib backend whose show() saves each figure into the working directory.

With --repl, repl.py names another folder in AGENTRUN_FIGURES.
"""

import itertools
import os

from matplotlib import _pylab_helpers
from matplotlib.backends.backend_agg import FigureCanvasAgg as FigureCanvas

__all__ = ["FigureCanvas", "show"]


def show(*_args: object, **_options: object) -> None:
    folder = os.environ.get("AGENTRUN_FIGURES", "")
    paths = (os.path.join(folder, f"figure-{number}.png") for number in itertools.count(1))
    unused = (path for path in paths if not os.path.lexists(path))
    managers = _pylab_helpers.Gcf.get_all_fig_managers()
    for manager in sorted(managers, key=lambda each: each.num):
        manager.canvas.figure.savefig(next(unused))
    _pylab_helpers.Gcf.destroy_all()
