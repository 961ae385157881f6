"""The OpenAPI document against the real routes. A field that no type has fails."""

import re

import pytest
from flask import Flask
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from deniable_server.query.parameters import COMPARE_PARAMETERS, QUERY_PARAMETERS
from deniable_server.service.query_routes import query_blueprint

METRIC = "/v1/apps/{app}/metrics/{name}"


@pytest.fixture(scope="module")
def document(notes):
    document = notes.server.get("/v1/openapi.json")
    for schema in document["components"]["schemas"].values():
        schema["additionalProperties"] = False
    return document


def errors(document, route, status, content):
    responses = document["paths"][route]["get"]["responses"]
    response = responses.get(str(status), responses["default"])
    schema = response["content"]["application/json"]["schema"]
    validator = Draft202012Validator({**schema, "components": document["components"]})
    return [error.message for error in validator.iter_errors(content)]


def test_the_document_is_valid_and_lists_every_route_and_parameter(document):
    validate(document)
    app = Flask(__name__, static_folder=None)
    app.register_blueprint(query_blueprint(None))
    routes = {re.sub(r"<(\w+)>", r"{\1}", rule.rule) for rule in app.url_map.iter_rules()}
    assert routes == set(document["paths"])
    for route, names in ((METRIC, QUERY_PARAMETERS), (METRIC + "/compare", COMPARE_PARAMETERS)):
        listed = document["paths"][route]["get"]["parameters"]
        assert {each["name"] for each in listed} == {
            *names,
            *("app", "name", "labels"),
        }


def test_fields_carry_their_descriptions(document):
    schemas = document["components"]["schemas"]
    assert schemas["Group"]["properties"]["complete"]["description"].startswith("No more")
    assert "zero" in schemas["MaybeEstimate"]["properties"]["in_noise"]["description"]


def test_real_replies_match(notes, document):
    names = [each["name"] for each in notes.server.get("/v1/apps/notes")["metrics"]]
    arms = "a=label.arm:control&b=label.arm:new"
    requests = [(route, "", "") for route in document["paths"] if "{name}" not in route]
    for name in [*names, "absent"]:
        requests += [(METRIC, name, rest) for rest in ("", "by=window", "format=rows", "by=x")]
        requests += [(METRIC + "/compare", name, rest) for rest in (arms, f"{arms}&format=rows")]
    statuses = set()
    for route, name, rest in requests:
        reply = notes.fetch(f"{route.format(app='notes', name=name)}?{rest}")
        assert errors(document, route, reply.status, reply.json) == [], (route, name, rest)
        statuses.add(reply.status)
    assert statuses == {200, 400, 404}


def test_replies_of_format_2_match(shop, document):
    arms = "a=label.arm:old&b=label.arm:new&looks=any"
    asked = [(name, "") for name in shop.schemas("notes")[0].entries]
    asked += [("by_plan", rest) for rest in ("only=startup", "given=plan:pro", "given=plan:team")]
    for name, rest in asked:
        for route, more in ((METRIC, "by=label.arm"), (METRIC + "/compare", arms)):
            reply = shop.client.get(f"{route.format(app='notes', name=name)}?{rest}&{more}")
            assert reply.status_code == 200, reply.text
            assert errors(document, route, 200, reply.json) == [], (route, name, rest)


def test_an_undocumented_field_would_be_caught(notes, document):
    reply = notes.query("theme")
    reply["estimates"][0]["unheard_of"] = 1
    assert errors(document, METRIC, 200, reply)
