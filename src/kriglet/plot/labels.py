"""Users' names as text that fits a figure, and that Matplotlib shows as written."""

import textwrap


def literal(name: object, width: int = 34, lines: int = 2) -> str:
    """On at most `lines` lines. What is too long loses its middle: ends often differ."""
    text = "".join(c if c.isprintable() else " " for c in str(name))
    if len(text) > width:
        wrapped = textwrap.wrap(text, width) or [""]
        if len(wrapped) > lines:
            last, half = " ".join(wrapped[lines - 1 :]), width // 2
            wrapped[lines - 1 :] = [f"{last[:half]}…{text[half + 1 - width :]}"]
        text = "\n".join(wrapped)
    # Between two dollar signs Matplotlib would see a formula.
    return text.replace("$", r"\$") if text.count("$") > 1 or "\\$" in text else text
