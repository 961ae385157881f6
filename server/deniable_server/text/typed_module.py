"""A manifest as a TypeScript module, which imports only the parts of the SDK that it uses."""

import json
from typing import Any

HOSTS = ("web", "node", "native")
_MODULE = """\
// Made by `deniable manifest --format ts`. Make it again after each edit of the schema.
import {{ create, type {options}, type Telemetry }} from "deniable/{host}";
import * as parts from "deniable/parts";
{route_import}
export type Metrics = {{
{metrics}}};

export type Labels = {{
{labels}}};

export const manifest = {manifest};

export function createClient(
  url: string,
  options{given}: {options}<Labels>{key},
): Telemetry<Metrics, Labels> {{
  const used = {{ {used} }};
  return create(manifest, url, options, used{route});
}}
"""


def typed_module(manifest: dict[str, Any], host: str, *, relay: bool) -> str:
    metrics, labels = manifest["metrics"], manifest["labels"]
    used = {each[key] for each in metrics for key in ("type", "mechanism")}
    used |= {"patterns"} if any("pattern" in rule for rule in labels.values()) else set()
    used |= {"renyi"} if manifest["budget"]["renyi_order"] else set()
    route = "mixer" if manifest["mixer"] else "relay" if relay else None
    return _MODULE.format(
        host=host,
        options="NativeOptions" if host == "native" else "Options",
        given="" if route or host == "native" else "?",
        key=" & { gatewayKey: string }" if route else "",
        route_import=f'import {{ {route} }} from "deniable/sealed";\n' if route else "",
        route=f", {route}" if route else "",
        metrics="".join(
            f"  {json.dumps(m['name'])}: {_value(m['type'], m['keys'])};\n" for m in metrics
        ),
        labels="".join(
            f"  {json.dumps(name)}?: {_label(rule)} | null;\n" for name, rule in labels.items()
        ),
        manifest=json.dumps(manifest),
        used=", ".join(f"{name}: parts.{name}" for name in sorted(used)),
    )


def _value(kind: str, keys: dict[str, Any]) -> str:
    if kind == "crosstab":
        sides = {
            side["name"]: _value("distribution" if "edges" in side else "category", side)
            for side in (keys["rows"], keys["columns"])
        }
        named = "; ".join(f"{json.dumps(name)}: {value}" for name, value in sides.items())
        return f"readonly [{', '.join(sides.values())}] | {{ {named} }}"
    if kind in ("category", "funnel", "set"):
        words = _words(keys.get("values") or keys["steps"])
        words += " | (string & {})" if keys.get("other") else ""
        return f"{words} | Iterable<{words}>" if kind == "set" else words
    if kind == "vector" or keys.get("norm"):
        return "Iterable<number>"
    return {"boolean": "boolean", "string": "string"}.get(kind, "number")


def _label(rule: dict[str, Any]) -> str:
    return "string" if "pattern" in rule else _words(rule["values"])


def _words(words: list[str]) -> str:
    """An app may also pass the number or the boolean that a word spells."""
    plain = [word for word in words if word in ("true", "false") or _is_numeral(word)]
    return " | ".join([*map(json.dumps, words), *plain])


def _is_numeral(word: str) -> bool:
    return word.isascii() and word.isdigit() and word == str(int(word))
