import pytest

from foldwise_runtime.sandbox import check_code

ORDINARY = """
from __future__ import annotations
import re, warnings
import lightgbm as lgb
import numpy as np
from scipy import stats
from sklearn.experimental import enable_iterative_imputer
from sklearn.feature_extraction.text import TfidfVectorizer

warnings.filterwarnings("ignore")
TITLE = re.compile(r"(\\w+)\\.")

class Model(lgb.LGBMClassifier):
    def __init__(self):
        super().__init__(n_estimators=5)
        self._seen = getattr(self, "classes_", None)

def build(train_df, target_df, ctx):
    open, input = target_df.open, target_df.load + target_df.read_count
    print(train_df.query("os == 'ios'").os.to_string(), train_df.head().to_csv(index=False), type(ctx).__name__)
    return pd.DataFrame({"__gap__": np.log1p(open - input), "sum": target_df.eval("a + b")})

if __name__ == "__main__":
    print(np.__version__)
"""


def test_ordinary_code_passes() -> None:
    assert check_code(ORDINARY) == []


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("import os", "`os` may not be imported"),
        ("import math, urllib.request as web", "`urllib`"),
        ("from subprocess import run", "`subprocess`"),
        ("from . import calls", "may not be imported"),
        ("from numpy import *", "import *"),
        ("from pandas import read_csv as get", "`read_csv`"),
        ("from sklearn.datasets import load_iris", "`datasets`"),
        ("import numpy.ctypeslib", "`ctypeslib`"),
        ("eval('1')", "`eval`"),
        ("run = exec", "`exec`"),
        ("open('train.csv')", "already in memory"),
        ("__import__('os')", "`__import__`"),
        ("().__class__.__base__", "`__base__`"),
        ("(x for x in ()).gi_frame", "`gi_frame`"),
        ("getattr(print, '__self__')", "`__self__`"),
        ("getattr(pd, 'read' + '_csv')", "written out"),
        ("reach = getattr", "only be called"),
        ("pd.read_parquet('test.parquet')", "`read_parquet`"),
        ("import numpy as n; n.load('labels.npy')", "`load`"),
        ("import random; random._os.getcwd()", "`_os`"),
        ("pd.io.common.os.system('ls')", "`os`"),
        ("df.to_csv('out.csv')", "`to_csv` uses a file"),
        ("df.to_json(path_or_buf='out.json')", "`to_json` uses a file"),
        ("model.save_model('model.txt')", "`save_model`"),
        ("df.query('a.__class__')", "double-underscore"),
        ("def build(:", "not valid Python"),
    ],
)
def test_a_refusal_gives_the_line_and_the_reason(code: str, named: str) -> None:
    refusals = check_code(f"x = 1\n{code}\n")

    assert {refusal.line for refusal in refusals} == {2}
    assert any(named in refusal.reason for refusal in refusals)


@pytest.mark.parametrize("code", ["x = \0", "-" * 50_000 + "1", "x = 1\n" * 20_000], ids=["binary", "deep", "long"])
def test_what_cannot_be_parsed_is_refused(code: str) -> None:
    assert len(check_code(code)) == 1
