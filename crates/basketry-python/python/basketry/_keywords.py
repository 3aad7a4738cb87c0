"""Converts between keyword arguments and the commands' flags, which define their names, defaults and help."""

from __future__ import annotations

import functools
import os
from collections import namedtuple
from collections.abc import Callable, Iterable, Mapping, Sequence

from . import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    Function = TypeVar("Function", bound=Callable[..., Any])

Keyword = namedtuple("Keyword", "flag help default takes_value is_repeatable is_delimited")

FUNCTIONS_BY_COMMAND = {
    "dmdb mine": "analyze_input",
    "dmdb describe": "describe_transactions",
    "dmdb": "encode_transactions",
    "assoc pairs": "mine_pairs",
    "assoc sequences": "mine_sequences",
    "assoc discover": "discover_associations",
    "assoc compare": "compare_associations",
    "assoc fit": "fit_recommender",
    "assoc": "mine_itemsets",
    "rulegen show": "select_rules",
    "rulegen check": "evaluate_rules",
    "rulegen recommend": "recommend_items",
    "rulegen evaluate": "evaluate_recommender",
    "rulegen report": "write_report",
    "rulegen": "generate_rules",
}


def spell_argument(flag: str) -> str:
    return "with_" if flag == "with" else flag.replace("-", "_")


@functools.cache
def list_keywords(operation: str) -> dict[str, Keyword]:
    return {spell_argument(entry[0]): Keyword(*entry) for entry in _native.list_keywords(operation)}


def document_keywords(function: Function) -> Function:
    """Adds the keyword arguments to the function's signature and docstring."""
    keywords, code = list_keywords(function.__name__), function.__code__
    own_names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    required_count = code.co_argcount - len(function.__defaults__ or ())
    positional = [
        name + "=None" * (index >= required_count) for index, name in enumerate(own_names[: code.co_argcount])
    ]
    names = [name for name in dict.fromkeys([*own_names, *keywords]) if name not in own_names[: code.co_argcount]]
    defaults = [f"{name}={False if name in keywords and not keywords[name].takes_value else None}" for name in names]
    function.__dict__["__text_signature__"] = f"({', '.join([*positional, '*', *defaults])})"
    lines = [
        f"    {name}: {keyword.help.replace('--', '')}" + (f" [default: {keyword.default}]" if keyword.default else "")
        for name, keyword in keywords.items()
        if name != "out"
    ]
    lines += ["    out: Write the result there, instead of keeping it in memory"] * ("out" in keywords)
    function.__doc__ = "\n".join(
        [(function.__doc__ or "").rstrip(), "", "    Keyword arguments, as the command's flags:", *lines]
    )
    return function


def format_cell(value: object) -> str:
    """A column of floats is encoded without `.0`, so its cells must be looked up without it."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def format_flags(operation: str, options: Mapping[str, object]) -> list[str]:
    keywords, flags = list_keywords(operation), []
    for name, value in options.items():
        keyword = keywords.get(name)
        if keyword is None:
            import difflib

            hint = "".join(f"; did you mean {other}?" for other in difflib.get_close_matches(name, keywords, 1))
            raise TypeError(f"{operation}() got an unexpected keyword argument {name!r}{hint}")
        if value is None:
            continue
        if keyword.takes_value:
            flags += [f"--{keyword.flag}={text}" for text in _format_values(keyword, value)]
        elif value or f"no_{name}" in keywords:
            flags.append(f"--{keyword.flag}" if value else f"--no-{keyword.flag}")
    return flags


def _format_values(keyword: Keyword, value: object) -> list[str]:
    if isinstance(value, bool):
        return [""]
    if isinstance(value, str):
        return value.split(",") if keyword.is_delimited else [value]
    # A support of 1.0 is more likely meant as a fraction than as one basket, and stays an error.
    format_value = str if keyword.flag == "support" else format_cell
    if isinstance(value, Iterable) and keyword.is_repeatable:
        return list(map(format_value, value)) or [""] * keyword.is_delimited * bool(
            keyword.default or keyword.flag == "basket-columns"
        )
    return [os.fsdecode(value) if isinstance(value, os.PathLike) else format_value(value)]


def convert_flags(operation: str, flags: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Returns the keyword arguments for flags that each have a `name` and a `value`."""
    keywords = list_keywords(operation)
    options: dict[str, Any] = {}
    for flag in flags:
        name, value = spell_argument(flag["name"]), flag["value"]
        if name not in keywords:
            raise TypeError(f"{operation}() has no argument for --{flag['name']}")
        if keywords[name].is_repeatable:
            options.setdefault(name, []).extend(_format_values(keywords[name], value or ""))
        else:
            options[name] = True if value is None else value
    return options


def parse_flags(function: Callable[..., object], words: Sequence[str]) -> dict[str, Any]:
    """Returns the keyword arguments of `function` for its command's flags, such as `["--support", "20"]`."""
    keywords, flags, remaining = list_keywords(function.__name__), [], list(reversed(words))
    while remaining:
        name, has_value, value = remaining.pop().removeprefix("--").partition("=")
        keyword = keywords.get(spell_argument(name))
        takes_next = (
            not has_value and keyword and keyword.takes_value and remaining and not remaining[-1].startswith("--")
        )
        flags.append({"name": name, "value": remaining.pop() if takes_next else value if has_value else None})
    return convert_flags(function.__name__, flags)


def respell_message(message: str) -> str:
    """Replaces the commands and flags in one of the library's messages by functions and arguments."""
    import re

    keywords = {it.flag: it for name in FUNCTIONS_BY_COMMAND.values() for it in list_keywords(name).values()}
    words = "long|baskets|onehot|table|point|comma|product|space|tab|closed|maximal|lift_low|utf-16le"
    value = rf"""(?:[ =]('[^']*'|"[^"]*"|(?:[A-Z]+|-?\d[\w.%/]*(?<!\.)|(?:{words}))(?![\w])|[^\s:]+(?=: )))?"""

    def replace_flag(match: re.Match[str]) -> str:
        if match[1] not in keywords:
            return match[0]
        name, text = spell_argument(match[1]), match[2]
        if text is None or not keywords[match[1]].takes_value:
            return name + ("=True" if not keywords[match[1]].takes_value else "") + match[0][2 + len(match[1]) :]
        is_literal = re.fullmatch(r"[A-Z]+|-?[\d.]+", text) or text[0] in "'\""
        return f"{name}={text if is_literal else repr(text)}"

    commands = "|".join(FUNCTIONS_BY_COMMAND)
    message = re.sub(
        rf"`({commands})(?: [A-Z]+)*(?: (--[^`]*))?`",
        lambda it: f"{FUNCTIONS_BY_COMMAND[it[1]]}({it[2] or ''})",
        message,
    )
    message = re.sub(
        rf"(?<![\w./])({commands})(?='s | --| without --)", lambda it: FUNCTIONS_BY_COMMAND[it[1]], message
    )
    return re.sub(rf"(?<![\w'-])--([a-z][a-z-]*){value}", replace_flag, message)
