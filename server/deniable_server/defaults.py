"""Defaults on which `serve` and the commands that talk to it must agree."""

HOST = "127.0.0.1"
PORT = 8470
URL = f"http://{HOST}:{PORT}"
MIXER_PORT = 8471
MIXER_DATA_DIR = "deniable-mixer-data"
SCHEMA_FILE = "metrics.toml"
DATA_DIR = "deniable-data"
READ_TOKEN_FILE = "read-token"
GATEWAY_KEYS_FILE = "gateway-keys.json"
