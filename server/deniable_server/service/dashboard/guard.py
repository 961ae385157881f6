"""Signing in and out, and the headers that confine a page."""

import re
from urllib.parse import quote

from flask import Blueprint, Response, make_response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from deniable_server.service.access import Access
from deniable_server.service.api_error import ApiError

_OPEN_ENDPOINTS = ("dashboard.sign_in", "dashboard.sign_out", "dashboard.asset")
_LOCAL_PATH = re.compile(r"/(?!/)[!-\[\]-~]*")  # a browser reads a backslash as a slash
PAGE_HEADERS = {
    "Content-Security-Policy": "; ".join(
        [
            "default-src 'none'",
            "script-src 'self'",
            "style-src 'self' 'unsafe-inline'",  # Plotly adds its own <style> elements
            "img-src 'self'",
            "connect-src 'self'",
            "form-action 'self'",
            "base-uri 'none'",
            "frame-ancestors 'none'",
        ]
    ),
    "Referrer-Policy": "same-origin",
}


def guard(pages: Blueprint, access: Access) -> None:
    @pages.before_request
    def require_sign_in() -> ResponseReturnValue | None:
        if request.endpoint in _OPEN_ENDPOINTS or access.may_read():
            return None
        return to_sign_in(request.full_path.removesuffix("?"))

    @pages.after_request
    def confine(response: Response) -> Response:
        response.headers.update(PAGE_HEADERS)
        return response

    @pages.route("/sign-in", methods=["GET", "POST"])
    def sign_in() -> ResponseReturnValue:
        wanted = request.args.get("next", "")
        onward = _see(request.script_root + (wanted if _LOCAL_PATH.fullmatch(wanted) else "/"))
        if access.dev:
            return onward
        if request.method != "POST":
            return onward if access.may_read() else render_template("sign_in.html")
        if not access.sign_in(onward, request.form.get("token", "")):
            return render_template("sign_in.html", is_refused=True), 403
        return onward

    @pages.post("/sign-out")
    def sign_out() -> Response:
        if request.headers.get("Sec-Fetch-Site") == "cross-site":
            raise ApiError(403, "cross_site", "another site cannot sign you out")
        response = _see(url_for(".sign_in"))
        if not access.sign_out(response):
            response.location = url_for(".sign_in", unconfirmed=1)
        return response


def to_sign_in(path: str) -> Response:
    wanted = quote(path, safe="/?&=%+:")
    link = url_for("dashboard.sign_in", next=None if wanted == "/" else wanted)
    return make_response(redirect(link))


def _see(location: str) -> Response:
    return make_response(redirect(location, 303))
