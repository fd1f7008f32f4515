"""The light examples, each of which checks its own figure. `make examples` runs the others."""

import runpy
from pathlib import Path

import pytest
import sklearn.linear_model  # noqa: F401  (loads the thread pools that are to be limited)
from threadpoolctl import threadpool_limits

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize(("name", "printed"), [("torch_loop.py", "797"), ("grid_search.py", "top-3 accuracy 9")])
def test_example(name, printed, monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    with threadpool_limits(1):  # on such small problems, threads only wait for each other
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    assert printed in capsys.readouterr().out
