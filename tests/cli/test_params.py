import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kriglet as kg
from kriglet.cli.params import form_of, parse_param, parse_params

seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)


@pytest.mark.parametrize(
    ("form", "parameter"),
    [
        ("0..1", kg.Real(0, 1)),
        (" -2.5 .. -.5 ", kg.Real(-2.5, -0.5)),
        ("1e-5..1 log", kg.Real(1e-5, 1, log=True)),
        ("20..120 step 5", kg.Real(20, 120, step=5)),
        ("1..8 integer", kg.Integer(1, 8)),
        ("16,32,64", kg.Levels([16, 32, 64])),
        ("1,2,3 labels", kg.Choice(["1", "2", "3"])),
        ('THF, "1,4-dioxane"', kg.Choice(["THF", "1,4-dioxane"])),
        ("10..14.3% step 0.1", kg.Real(0.1, 0.143, step=0.001)),
        ("1%, 2%, 5%", kg.Levels([0.01, 0.02, 0.05])),
        ("007,010 labels", kg.Choice(["007", "010"])),
        ("3,5,None", kg.Choice(["3", "5", "None"])),
        ("None,=1+1", kg.Choice(["None", "=1+1"])),
    ],
)
def test_each_form_reads_and_is_written_back(form, parameter):
    assert parse_params([f"Temp (°C)={form}"]) == {"Temp (°C)": parameter}
    assert parse_param("a", form_of(parameter)) == parameter


@pytest.mark.parametrize(
    "text",
    [
        "a",
        "a=",
        "=1",
        "a=20-120",
        "a=0...1",
        "a=0..1 lg",
        "a=0,5..1,5",
        "a=1..0",
        "a=x,,y",
        "a=x,x",
        "a=1e-300..40 log",
        "a=0,5;1,0;1,5",
        "a=0,25, 1,5",
        "a=1,000,2,500",
        "a=THF;water",
        "a=16 32 64",
        "a=1,10,100 log",
        "a=007,8",
    ],
)
def test_a_slip_is_refused_and_not_taken_for_a_label(text):
    with pytest.raises(kg.KrigletError):
        parse_params([text])


@seeded
@given(
    st.lists(st.text('a01.,"- ;%', min_size=1).map(str.strip).filter(bool), min_size=1, unique=True)
)
def test_any_labels_are_written_back(labels):
    assert parse_param("a", form_of(kg.Choice(labels))) == kg.Choice(labels)


@seeded
@given(
    st.lists(
        st.sampled_from([*'01.,e-" \n%;', " labels", "..", "e999", " log", " step ", " integer"])
    )
)
def test_any_text_gives_a_parameter_or_a_kriglet_error(pieces):
    with contextlib.suppress(kg.KrigletError):
        assert parse_param("a", "".join(pieces)).size >= 1
