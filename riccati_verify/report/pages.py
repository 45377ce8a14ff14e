"""The Jinja environment. HTML templates escape everything that they are given."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from riccati_verify.report import plots, text
from riccati_verify.report.quoting import printable
from riccati_verify.report.typeset import mathematics, with_formulas


def markdown(plain: str) -> str:
    """The text on one line, with nothing that Markdown would read as markup."""
    return re.sub(r"[\\`*_\[\]<>|&#~$]|^[-+]", r"\\\g<0>", " ".join(plain.split()))


def markdown_with_formulas(source: str) -> str:
    """Our text with LaTeX between dollar signs, in the forms that keep Markdown's escapes out of a formula."""
    inline = re.sub(
        r"(?<!\$)\$([^$]+)\$(?!\$)|(\$\$.+?\$\$)", lambda m: m[2] or f"$`{m[1]}`$", " ".join(source.split())
    )
    return re.sub(r" ?\$\$(.+?)\$\$ ?", r"\n\n```math\n\1\n```\n\n", inline).strip()


def _printable_value(value: object) -> object:
    return type(value)(printable(value)) if isinstance(value, str) else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("riccati_verify.report"),
        autoescape=select_autoescape(["html.jinja"]),
        finalize=_printable_value,
        optimized=False,  # a template is used once or twice, and compiling it is most of the cost
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    filters = mathematics, with_formulas, markdown, markdown_with_formulas, text.ratio, text.equations
    environment.filters.update({function.__name__: function for function in filters})
    environment.globals.update(text=text, plots=plots)
    return environment


def render(template: str, **context: object) -> str:
    return _environment().get_template(template).render(context)
