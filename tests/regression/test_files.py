import json
import subprocess
import sys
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
    found = kg.load(folder / "format-1.kriglet").predict(FRAME).to_frame()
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


def rewrite(path, change):
    with np.load(path) as stored:
        arrays = dict(stored)
    settings = json.loads(arrays["settings"].tobytes())
    change(settings)
    with path.open("wb") as file:
        np.savez(file, **arrays | {"settings": np.frombuffer(json.dumps(settings).encode(), "u1")})


def test_a_newer_format_is_refused(path):
    kg.fit([1, 2], [3, 4]).save(path)
    rewrite(path, lambda settings: settings.update(format=999))
    with pytest.raises(kg.KrigletError, match=r"version 999.*version 1"):
        kg.load(path)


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
