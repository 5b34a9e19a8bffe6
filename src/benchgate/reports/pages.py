"""Renders the templates. Every page extends ``base.html.jinja``."""

from functools import cache

import jinja2
from markupsafe import Markup

from benchgate.reports import units
from benchgate.reports.summary import is_lost_shard
from benchgate.reports.text import visible


def render_page(template: str, **context: object) -> str:
    return _environment().get_template(template).render(context)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("benchgate.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_showable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(units=units, is_lost_shard=is_lost_shard)
    return environment


def _showable(value: object) -> object:
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value
