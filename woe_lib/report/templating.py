"""Sets up Jinja. A page extends `base.html`, which holds the style sheet."""

import re
from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from woe_lib.report import style, words
from woe_lib.report.changes import spec_value
from woe_lib.text import counted, printable

_AFTER_SEPARATOR = re.compile(r"(?<=[_./])(?=[^\W\d_])")


def render(template: str, package: str = "woe_lib.report", /, **context: Any) -> str:
    """Returns a rendered template. Values are escaped, and control characters are spelled out.

    `package` holds the template, in its `templates` folder.
    """
    return _environment(package).get_template(template).render(context)


def compile_all(package: str) -> None:
    """Compiles the templates that `render` may need for a package, which it then keeps."""
    environment = _environment(package)
    for name in environment.list_templates(extensions=("html", "css")):
        environment.get_template(name)


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader(
            [
                PackageLoader(package),
                PackageLoader("woe_lib.report"),
                PackageLoader("woe_lib.analyses", ""),
            ]
        ),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(style=style, words=words)
    environment.filters.update(
        figure=words.figure,
        percent=words.share,
        weight=words.weight,
        whole="{:,}".format,
        short=words.one_line,
        name=_name,
        names=words.names,
        counted=counted,
        sentence=_sentence,
        spec_value=spec_value,
    )
    return environment


def _shown(value: Any) -> Any:
    return printable(value) if type(value) is str else value


def _name(text: str, most: int = 40) -> Markup:
    """Returns a user's name for something as HTML that may wrap after `_`, `.` or `/`."""
    return Markup("<wbr>").join(_AFTER_SEPARATOR.split(words.one_line(text, most)))


def _sentence(text: str, audit_id: str | None = None) -> Markup:
    parts = words.pieces(printable(text), audit_id)
    return Markup().join(Markup("<code>{}</code>").format(p) if code else p for p, code in parts)
