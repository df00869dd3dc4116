import numpy as np
import pandas as pd
import pytest

from foldwise_runtime.features.strings import Extract
from foldwise_runtime.notebooks.reader import read_features

WORDS = pd.Series(["Ash, Dr. Bo", "B/12/S", "x", "a_b_c d", "  pad ", "A.5 21"])


def features(*cells):
    return {feature.name: feature for feature in read_features(list(cells))}


def extracted(steps):
    table = {"s": pd.Categorical(WORDS)}
    for step in steps:
        (part,) = step["params"]["parts"]
        (table[part["name"]],) = Extract([part]).apply(None, table, None)
    return pd.Series(table[part["name"]]).astype(object)


@pytest.mark.parametrize(
    "expression",
    [
        "df.s.str[0]",
        "df.s.str[-1]",
        "df.s.str[1:4]",
        "df.s.str[-2:]",
        "df.s.str.split('/').str[1]",
        "df.s.str.split('_').str[-1]",
        "df.s.str.split('_', n=1, expand=True)[1]",
        "df.s.str.split(', ').str.get(1).str.split('.').str[0].str.strip()",
        r"df.s.str.extract(r' ([A-Za-z]+)\.', expand=False)",
        r"df.s.str.extract(r'(?P<deck>\w)/(\d+)')[1]",
    ],
)
def test_string_steps_give_what_pandas_does(expression):
    found = extracted(features(f"df['new'] = {expression}")["new"].steps)

    expected = eval(expression, {"df": pd.DataFrame({"s": WORDS})})
    # An empty string is a gap, as in any table that is read.
    assert found.fillna("").tolist() == expected.fillna("").tolist()


def test_chains_loops_and_functions_end_in_formulas_of_the_tables_own_columns():
    found = features(
        "%matplotlib inline\nimport numpy as np\nparts = ['a', 'b']",
        None,
        "def add(df):\n    df['total'] = df[parts].sum(axis=1)\n    return df",
        "for df in [train, test]:\n    df['none'] = 0\n    df.loc[df.total == 0, 'none'] = 1",
        "for c in parts:\n    df[f'log_{c}'] = np.log1p(df[c])\ndf['a'] = df['a'].fillna(df['a'].median())",
        "df['odd'] = model.predict(df)\ndf['more'] = df['odd'] * 2",
    )

    assert {name: (each.cell, each.steps is not None) for name, each in found.items()} == {
        **{"total": (3, True), "none": (4, True), "log_a": (5, True), "log_b": (5, True)},
        **{"odd": (6, False), "more": (6, False)},
    }
    assert found["log_b"].steps[-1]["params"]["expression"] == '(log1p(col("b")))'
    assert 'col("total")' not in found["none"].steps[-1]["params"]["expression"]


@pytest.mark.parametrize(
    "code",
    [
        "def f(x):\n    return f(x) + f(x)\ndf['new'] = df.a.apply(f)",
        "df['new'] = df.a\n" + "df['new'] = df['new'] + df['new']\n" * 80 + "df['new'] = other(df)",
        "df['new'] = 9 ** 9 ** 9",
        "df['new'] = open(PATH, 'w').write('x')",
        "df['new'] = " + "(" * 500 + "df.a" + ")" * 500,
    ],
)
def test_nothing_is_run_and_nothing_runs_away(code, tmp_path):
    found = features(code.replace("PATH", repr(str(tmp_path / "written"))))

    assert not np.any([feature.steps for feature in found.values()])
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "code",
    [
        "df.loc[df.title == name, 'a'] = usual\ndf['new'] = df['a'] * 2",
        "class Steps:\n    def run(self):\n        self.rows['new'] = self.rows['a'] * 2",
        "df['new'] = df['a'].apply(lambda x: x.split('/')[0] if x != 'Unknown' else 'Unknown')",
    ],
)
def test_a_feature_is_read_past_tidying_attributes_and_stand_ins(code):
    found = features(code)

    assert list(found) == ["new"]
    assert found["new"].steps
