"""The report as one HTML file, with no script and nothing to fetch."""

import time

from dropdex.reports import Status, moment
from dropdex.web.rendering import render


def render_html(status: Status) -> str:
    return render("report.html", status=status, now=moment(time.time()))
