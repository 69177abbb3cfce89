"""HTML for notebooks. All that is given is shown as text."""

from collections.abc import Iterable, Sequence
from html import escape

_LEFT = 'style="text-align:left;vertical-align:top"'


def block(text: str) -> str:
    return f'<pre style="margin:0">{escape(text)}</pre>'


def table(header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> str:
    def cell(value: str | float) -> str:
        if isinstance(value, str):
            return f"<td {_LEFT}>{block(value)}</td>"
        return f'<td style="text-align:right;vertical-align:top">{value:,.0f}</td>'

    head = "".join(f"<th {_LEFT}>{escape(name)}</th>" for name in header)
    body = "".join(f"<tr>{''.join(map(cell, row))}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def frame(page: str) -> str:
    style = "width:100%;height:640px;border:0"
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{escape(page)}"></iframe>'
