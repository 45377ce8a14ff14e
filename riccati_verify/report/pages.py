"""The Jinja environment. HTML templates escape everything that they are given."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup, escape
from mpmath import mpf

from riccati_verify.report import plots, text
from riccati_verify.report.quoting import printable

_SCRIPT = re.compile(r"(?<=\S)([_^])(?:\(((?:[^()]|\([^()]*\))*)\)|(-?(?:\d+(?:\.\d+)?|[^\W_]+|[∞*])))")


def mathematics(statement: str) -> Markup:
    """Set x_i, x^-1 and x^(t-1) as subscripts and superscripts, after escaping the text."""

    def script(match: re.Match[str]) -> str:
        tag = "sub" if match[1] == "_" else "sup"
        return f"<{tag}>{_SCRIPT.sub(script, match[2] or match[3] or '').replace('-', '−')}</{tag}>"

    return Markup(_SCRIPT.sub(script, str(escape(statement))))


def markdown(plain: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&#~$]", r"\\\g<0>", " ".join(plain.split()))


def _printable_value(value: object) -> object:
    return type(value)(printable(value)) if isinstance(value, str) else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("riccati_verify.report"),
        autoescape=select_autoescape(["html.jinja"]),
        finalize=_printable_value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(mathematics=mathematics, markdown=markdown, ratio=text.ratio, equations=text.equations)
    environment.filters["decimal"] = lambda number: float(mpf(number))
    environment.globals.update(text=text, plots=plots)
    return environment


def render(template: str, **context: object) -> str:
    return _environment().get_template(template).render(context)
