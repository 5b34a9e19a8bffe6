"""Renders the templates. Every page extends ``base.html.jinja``."""

import jinja2
from markupsafe import Markup

from benchgate.reports import units
from benchgate.reports.commands import accept_command, export_command
from benchgate.reports.summary import is_lost_shard
from benchgate.reports.tables import verdict_word
from benchgate.reports.text import on_target, visible


def _showable(value: object) -> object:
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_JINJA = jinja2.Environment(
    loader=jinja2.PackageLoader("benchgate.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=_showable,
    trim_blocks=True,
    lstrip_blocks=True,
)
_JINJA.globals.update(
    units=units,
    is_lost_shard=is_lost_shard,
    verdict_word=verdict_word,
    accept_command=accept_command,
    on_target=on_target,
    export_command=export_command,
)


def render_page(template: str, **context: object) -> str:
    return _JINJA.get_template(template).render(context)
