import itertools
import random
from contextlib import suppress

import numpy as np
import pytest

import kriglet as kg
from kriglet.search.constraints import Rules, parse_constraints
from kriglet.search.limits import parse_limits
from kriglet.search.space import Space

SPACE = Space.of(
    {
        "a": kg.Integer(-2, 3),
        "lambda": kg.Integer(0, 2),
        "Temp (°C)": kg.Levels([20, 100]),
        "s": ["water", "it's"],
        "t": ["oil", "water"],
        "on": [False, True],
        "code": kg.Choice([7, 2]),
    }
)
VALUES = [range(-2, 4), range(3), *(p.values for p in list(SPACE.parameters.values())[2:])]
ROWS = [dict(zip(SPACE.names, row, strict=True)) for row in itertools.product(*VALUES)]


def holds(text):
    return Rules(SPACE, parse_constraints([text], SPACE)).hold(SPACE.encode(ROWS)).tolist()


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("lambda + a <= 3", lambda p: p["lambda"] + p["a"] <= 3),
        ("a - lambda - 1 > 0", lambda p: p["a"] - p["lambda"] - 1 > 0),
        ("-a**2 < -3", lambda p: -(p["a"] ** 2) < -3),
        ("2^a^2 = 16", lambda p: p["a"] ** 2 == 4),
        ("12 / 2 / 3 * a ≥ 4", lambda p: p["a"] >= 2),
        ("a * 0.1 + 0.2 <= 0.3", lambda p: p["a"] <= 1),
        ("a * 0.1 + 0.2 > 0.3", lambda p: p["a"] > 1),
        ("0 <= a < lambda", lambda p: 0 <= p["a"] < p["lambda"]),
        ("a % 2 == 0", lambda p: p["a"] % 2 == 0),
        ("max(a, 1, lambda) == abs(a)", lambda p: max(p["a"], 1, p["lambda"]) == abs(p["a"])),
        ("sqrt(a) < 1.5", lambda p: 0 <= p["a"] <= 2),
        ("1 / a <= 5", lambda p: p["a"] != 0),
        ("s != 'water' or `Temp (°C)` < 100", lambda p: p["s"] != "water" or p["Temp (°C)"] < 100),
        ('s == "it\'s" or a > 0 and on', lambda p: p["s"] == "it's" or (p["a"] > 0 and p["on"])),
        ("not (a > 0 or on == True)", lambda p: not (p["a"] > 0 or p["on"])),
        ("s == t", lambda p: p["s"] == p["t"]),
        ("a not in [0, 2] and t in ('oil')", lambda p: p["a"] not in (0, 2) and p["t"] == "oil"),
        ("code == 7 or code == '2' and a > 0", lambda p: p["code"] == 7 or p["a"] > 0),
        ("code * a > 6", lambda p: p["code"] * p["a"] > 6),
        ("(a > 0) + (lambda > 0) <= 1", lambda p: p["a"] <= 0 or p["lambda"] == 0),
    ],
)
def test_a_constraint_means_what_it_says(text, meaning):
    assert holds(text) == [meaning(row) for row in ROWS]


def random_number(rng, depth):
    if depth == 0:
        value = rng.randrange(4)
        return rng.choice([("a", lambda p: p["a"]), (str(value), lambda p: value)])
    (left, f), (right, g) = random_number(rng, depth - 1), random_number(rng, rng.randrange(depth))
    return rng.choice(
        [
            (f"({left} + {right})", lambda p: f(p) + g(p)),
            (f"({left}-{right})", lambda p: f(p) - g(p)),
            (f"{left} * -{right}", lambda p: f(p) * -g(p)),
            (f"min({left}, {right}, lambda)", lambda p: min(f(p), g(p), p["lambda"])),
        ]
    )


def test_random_comparisons_and_their_negations_agree_with_python():
    rng = random.Random(0)
    for _ in range(60):
        (left, f), (right, g) = random_number(rng, 3), random_number(rng, 2)
        sign, compare = rng.choice([("<", int.__lt__), (">=", int.__ge__), ("==", int.__eq__)])
        expected = [compare(f(row), g(row)) for row in ROWS]
        assert holds(f"{left} {sign} {right}") == expected
        assert holds(f"not {left} {sign} {right}") == [not met for met in expected]


def test_no_suggestion_breaks_a_random_constraint():
    rng, asked = random.Random(1), 0
    space = {"a": (-2, 3), "lambda": kg.Real(0, 2, step=0.25)}
    for seed in range(40):
        (left, f), (right, g) = random_number(rng, 2), random_number(rng, 2)
        sign, least = rng.choice([("<=", -np.inf), ("==", -1e-12)])
        with suppress(kg.KrigletError):
            study = kg.Study(space, minimize="y", constraints=f"{left} {sign} {right}", seed=seed)
            for trial in study.preview(3):
                assert least <= f(trial.params) - g(trial.params) <= 1e-12
                asked += 1
    assert asked > 50


@pytest.mark.parametrize(
    "text", ["1<(" * 19 + "on" + ")<2" * 19, "(" * 19 + "a" + ") in [0,1,2]" * 19, "a<" * 999 + "a"]
)
def test_a_constraint_that_would_take_too_long_is_refused(text):
    with pytest.raises(kg.KrigletError, match="over 1,000 values"):
        holds(text)


def test_a_long_list_of_values_is_met():
    values = [7 * k + 1 for k in range(100)]
    study = kg.Study({"n": kg.Integer(1, 10**7)}, minimize="y", constraints=f"n in {values}")
    assert study.ask().params["n"] in values


def test_a_limit_beyond_any_result_is_refused():
    with pytest.raises(kg.KrigletError, match="Rescale"):
        parse_limits("y <= 1e308", SPACE)


def test_random_text_is_read_or_refused_and_nothing_else():
    pieces = "a s on code y 1 .5 1e999 'water' ` ' ( ) ) [ ] , + - * ** / < <= == != and or not in"
    pieces = [*pieces.split(), "min(", "sqrt(", "None", "True", "²", "\0", "\n", "a", "<", "1"]
    rng, read = random.Random(0), 0
    for _ in range(3000):
        text = rng.choice(["", " "]).join(rng.choices(pieces, k=rng.randrange(6)))
        for parse in (holds, lambda text: parse_limits(text, SPACE)):
            try:
                parse(rng.choice(["", "a < "]) + text)
                read += 1
            except kg.KrigletError:
                pass
    assert read > 50


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lamda < 1", "Did you mean 'lambda'"),
        ("a + 1", "needs a comparison"),
        ("a <", "found the end"),
        ("2a < 1", "Expected an operator or the end, but found 'a'"),
        ("s == water", "quotes round a label"),
        ("s == 'Water'", "no label 'Water'"),
        ("s + 1 < 2", "'s' holds labels"),
        ("Temp (°C) < 50", r"backticks round an odd name: `Temp \(°C\)`"),
        ("a < 1 / 0", "finite"),
        ("__import__('os').getcwd() == 1", "no function '__import__'"),
        ("a.real < 1", "found '.'"),
        ("(" * 500 + "a" + ")" * 500 + " < 1", "nested"),
        ("a" + " * a" * 500 + " < 1", "nested"),
        ("a + " * 5000 + "a < 1", "characters"),
        (len, "is text"),
    ],
    ids=range(15),
)
def test_a_bad_constraint_is_refused_with_the_reason(text, message):
    with pytest.raises(kg.KrigletError, match=message):
        holds(text)


def test_limits_on_one_quantity_become_one_range():
    acidity, ratio = parse_limits(["pH >= 6", "8 > pH", "yield / `cost €` >= a"], SPACE)
    assert (acidity.low, acidity.high, acidity.names) == (6, 8, ("pH",))
    results = [5.9, 6, 7.9, 8, None, np.nan]
    assert [acidity.met({"pH": pH}) for pH in results] == [False, True, True, False, False, False]
    assert ratio.names == ("yield", "cost €")
    assert ratio.met({"yield": 9, "cost €": 3, "a": 2})
    assert not ratio.met({"yield": 9, "cost €": 3, "a": 4})
    assert np.isnan(ratio.value({"yield": 9, "a": 2}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y == 1", "bound or a range"),
        ("y < 1 or z < 1", "bound or a range"),
        ("a < 1", "as a constraint"),
        ("y < 1 and a < 1", "as a constraint"),
        ("3 < y < 2", "no room"),
    ],
)
def test_a_bad_limit_is_refused(text, message):
    with pytest.raises(kg.KrigletError, match=message):
        parse_limits([text], SPACE)
