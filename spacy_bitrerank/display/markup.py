"""Putting any text into HTML so that it stays text."""

import html

#: HTML drops or hides control characters, and a file name may hold surrogates, which UTF-8 cannot.
_VISIBLE = (
    {code: 0x2400 + code for code in range(0x20) if chr(code) not in "\t\n\r"}
    | dict.fromkeys(range(0x7F, 0xA0), 0xFFFD)
    | dict.fromkeys(range(0xD800, 0xE000), 0xFFFD)
)


def visible(text: str) -> str:
    return text.translate(_VISIBLE)


def escape(text: str) -> str:
    """Safe between tags and in a quoted attribute."""
    return html.escape(visible(text))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
