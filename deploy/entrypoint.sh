#!/bin/sh
# Counts and keys kept in a container's own layer vanish with it, so each needs a named place.
set -eu

case " $* " in
*" --redis"* | *" --data-dir"* | *" --help "*) ;;
" serve "* | " import "* | " mixer serve "*)
    if [ -z "${DENIABLE_REDIS:-}${DENIABLE_DATA_DIR:-}" ]; then
        echo "deniable: set DENIABLE_REDIS to a Redis URL, or mount a volume on /data" \
            "and set DENIABLE_DATA_DIR=/data" >&2
        exit 1
    fi
    ;;
esac
case " $* " in
*" --gateway-keys"* | *" --data-dir"* | *" --help "*) ;;
" keys "*)
    if [ -z "${DENIABLE_GATEWAY_KEYS:-}${DENIABLE_DATA_DIR:-}" ]; then
        echo "deniable: mount a volume on /data and set DENIABLE_DATA_DIR=/data" >&2
        exit 1
    fi
    ;;
esac
exec deniable "$@"
