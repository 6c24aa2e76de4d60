import copy
import json
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import kriglet as kg

FRAME = pd.DataFrame(
    {
        "Temp (°C)": [20, 35, np.nan, 60, 80, 45],
        "solvent": ["water", "None", "water", None, "=THF", "None"],
        "when": pd.date_range("2024-03-30", periods=6, tz="Europe/Oslo"),
        "yield": [5, 9, 7, np.nan, 30, 12],
    }
)
EVERYTHING = kg.GP(
    kg.LogScale(kg.RationalQuadratic(), "Temp (°C)") + kg.Periodic(period=7, columns="when"),
    kg.Varying(columns="solvent"),
    kg.Trend(degree=0),
    kg.SoftLog(),
    tails=kg.Tails(scale=1.1),
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.kriglet"


@pytest.mark.parametrize("gp", [None, EVERYTHING], ids=["default", "everything"])
def test_a_loaded_model_is_the_saved_one(gp, path):
    model = kg.fit(FRAME, target="yield", gp=gp, noise=np.arange(6) / 10)
    model.save(path)
    loaded = kg.load(path)
    assert (loaded.gp, repr(loaded)) == (model.gp, repr(model))
    assert_allclose(loaded.predict(FRAME).to_frame(), model.predict(FRAME).to_frame(), rtol=1e-12)


def test_a_new_process_predicts_alike(path):
    model = kg.fit([1, 2, 3, 4], [510, 530, 520, 560])
    model.save(path)
    script = (
        "import sys, kriglet as kg; p = kg.load(sys.argv[1]).predict([2.5]); print(*p.mean, *p.std)"
    )
    said = subprocess.run([sys.executable, "-c", script, path], capture_output=True, check=True)
    p = model.predict([2.5])
    assert_allclose(np.array(said.stdout.split(), float), [*p.mean, *p.std], rtol=1e-12)


def test_format_1_still_opens():
    folder = Path(__file__).parent / "stored"
    found = kg.load(folder / "format-1.kriglet").predict(FRAME, noise=0).to_frame()
    assert_allclose(found, pd.read_csv(folder / "format-1.csv"), rtol=1e-6)


def test_a_users_code_is_asked_for_and_never_stored(path):
    class Cauchy(kg.Stationary):
        def profile(self, r2):
            return 1 / (1 + r2), -1 / (1 + r2) ** 2

    gp, x = kg.GP(Cauchy(), mean=kg.Trend(basis=lambda x: np.sqrt(x))), np.arange(9.0)
    model = kg.fit(x, np.sin(x), gp=gp)
    model.save(path)
    with pytest.raises(kg.KrigletError, match=r"your own code, 'Cauchy'.*gp="):
        kg.load(path)
    assert_allclose(kg.load(path, gp=gp).predict([2.5]).mean, model.predict([2.5]).mean)


def unpacked(path):
    with np.load(path) as stored:
        return dict(stored) | {"settings": json.loads(stored["settings"].tobytes())}


def pack(path, contents):
    settings = np.frombuffer(json.dumps(contents["settings"]).encode(), "u1")
    with path.open("wb") as file:
        np.savez(file, **contents | {"settings": settings})


def test_a_newer_format_is_refused(path):
    kg.fit([1, 2], [3, 4]).save(path)
    contents = unpacked(path)
    contents["settings"]["format"] = 999
    pack(path, contents)
    with pytest.raises(kg.KrigletError, match=r"version 999.*version 1"):
        kg.load(path)


NUMBERS = [0, 1, -1, 2, 0.5, 999, 10**12, 1e-320, 1e-140, 1e99, 1e140, 1e308, np.nan, np.inf]
ODDITIES = [*NUMBERS, 10**400, None, True, "", "label", "date", "vecchia", [], [[]], {}, [1e9] * 3]
RESHAPES = [
    *(lambda a, kind=kind: a.astype(kind) for kind in ["i8", "f2", "c16", "U3", "M8[D]", ">f8"]),
    *(np.transpose, np.ravel, np.sum, np.negative, np.zeros_like, np.flip),
    *(lambda a: a[:0], lambda a: a[1:], lambda a: a[..., None]),
]


def branches(tree):
    """Each list or dict in a JSON tree, with each of its keys."""
    keys = range(len(tree)) if isinstance(tree, list) else tree if isinstance(tree, dict) else ()
    for key in keys:
        yield tree, key
        yield from branches(tree[key])


def altered(contents, rng):
    """The contents of a file, with one array or one part of the settings changed."""

    def any_of(options):
        return options[rng.integers(len(options))]

    contents = copy.deepcopy(contents)
    name, way = any_of([name for name in contents if name != "settings"]), rng.integers(10)
    places = list(branches(contents["settings"]))
    (parent, key), (other, other_key) = any_of(places), any_of(places)
    with warnings.catch_warnings(action="ignore"):
        if way == 0:
            contents[name] = any_of(RESHAPES)(contents[name])
        elif way == 1:
            cells = rng.random(contents[name].shape) < any_of([0.2, 1])
            contents[name] = np.where(cells, any_of(NUMBERS), contents[name])
        elif way == 2:
            del parent[key]
        elif way == 3:
            parent[key] = copy.deepcopy(other[other_key])
        elif way == 4:
            many = parent[key] if isinstance(parent[key], list) else [parent[key]]
            parent[key] = many * any_of([2, 300])
        elif way == 5:
            for _ in range(any_of([1, 100])):
                parent[key] = {
                    "type": any_of(["Sum", "Product"]),
                    "fields": {"parts": [parent[key]]},
                }
        else:
            parent[key] = any_of(ODDITIES)
    return contents


def saved_models(path):
    x, sum_ = (
        np.arange(12.0).repeat([1, 2] * 6),
        kg.Matern32() * kg.Periodic(period=4) + kg.Linear(),
    )
    for rows, model in (
        (FRAME, kg.fit(FRAME, target="yield", gp=EVERYTHING, noise=0.1)),
        (x, kg.fit(x, np.sin(x))),
        (x, kg.fit(x, np.sin(x), gp=kg.GP(sum_), solver="state_space")),
        (x, kg.fit(x, np.sin(x), likelihood=kg.StudentT(), solver="vecchia")),
        (x, kg.fit(x, np.where(x % 5 < 2, "yes", "no"))),
        (x + 1, kg.fit(x + 1, x % 5, logs=0, likelihood=kg.Poisson())),
        (["a", "b"], kg.fit(list("abab"), [1, 2, 3, 4], gp=kg.GP(None, mean=kg.Trend(1)))),
    ):
        model.save(path)
        yield rows, unpacked(path)


def use(path, rows):
    with warnings.catch_warnings(action="ignore", category=kg.KrigletWarning):
        return kg.load(path).predict(rows).to_frame()


def test_altered_contents_are_refused_or_give_a_model_that_predicts(path, rng):
    outcomes = []
    for rows, contents in saved_models(path):
        for _ in range(60):
            pack(path, altered(contents, rng))
            try:
                outcomes.append(use(path, rows).notna().all(axis=None))
            except kg.KrigletError:
                outcomes.append("refused")
    assert set(outcomes) == {True, "refused"}


def test_damage_is_refused_or_harmless(path, rng):
    model = kg.fit(FRAME, target="yield", gp=EVERYTHING)
    model.save(path)
    whole, refused = path.read_bytes(), 0
    for place in rng.integers(len(whole), size=150):
        ending = b"" if place % 3 == 0 else bytes([rng.integers(256)]) + whole[place + 1 :]
        path.write_bytes(whole[:place] + ending)
        try:
            loaded = kg.load(path)
        except kg.KrigletError:
            refused += 1
        else:
            assert_allclose(loaded.predict(FRAME).mean, model.predict(FRAME).mean)
    assert refused > 100


def test_paths_that_cannot_serve_are_named(path):
    with pytest.raises(kg.KrigletError, match=r"Cannot read .*model\.kriglet"):
        kg.load(path)
    with pytest.raises(kg.KrigletError, match=r"Cannot write .*inner"):
        kg.fit([1, 2], [3, 4]).save(path / "inner")
