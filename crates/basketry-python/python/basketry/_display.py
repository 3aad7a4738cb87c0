"""Formats results for a terminal and for Jupyter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape

# These repeat what RULE says, or are seldom read.
OMITTED_COLUMNS = ("SET_SIZE", "EXP_CONF", "_LHAND", "_RHAND", "LHS", "RHS", "BASKETS", "ITEM", "ISET", "STEP")

Columns = Mapping[str, Sequence[object]]


def format_cell(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:,.2f}" if abs(cell) >= 0.1 or cell == 0 else f"{cell:.2g}"
    return "" if cell is None else str(cell)


def format_rows(columns: Columns) -> list[list[str]]:
    """Returns the header and the rows, with the rule or the item first."""
    if "RULE" in columns and "RANK" not in columns:
        names = [name for name in columns if name != "RULE" and not name.startswith(OMITTED_COLUMNS)]
        columns = {name: columns[name] for name in ["RULE", *names]}
    columns = {name: cells for name, cells in columns.items() if not cells or any(cell is not None for cell in cells)}
    return [list(columns), *([format_cell(cell) for cell in row] for row in zip(*columns.values()))]


def format_text(title: str, columns: Columns) -> str:
    rows = [["".join(c if c.isprintable() else " " for c in cell[:60]) for cell in row] for row in format_rows(columns)]
    widths = [max(map(len, cells)) for cells in zip(*rows)]
    return "\n".join([title, *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)])


def format_html(title: str, columns: Columns) -> str:
    header, *rows = format_rows(columns)
    aligns = ["right" if any(isinstance(cell, (int, float)) for cell in columns[name]) else "left" for name in header]

    def format_row(tag: str, cells: list[str]) -> str:
        pairs = zip(cells, aligns)
        return (
            "<tr>"
            + "".join(f'<{tag} style="text-align:{align}">{escape(cell)}</{tag}>' for cell, align in pairs)
            + "</tr>"
        )

    body = "".join(format_row("td", row) for row in rows)
    table = f"<table><thead>{format_row('th', header)}</thead><tbody>{body}</tbody></table>"
    # The classes keep MathJax from typesetting a name such as "$5 off $10".
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(title)}</p>{table}</div>'


def embed_page(html: str) -> str:
    attributes = (
        'title="Basketry report" sandbox="allow-scripts allow-downloads" style="width:100%;height:46rem;border:0"'
    )
    return f'<iframe {attributes} srcdoc="{escape(html)}"></iframe>'
