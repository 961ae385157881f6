"""`POST /v1/reports`: decode, validate and count a batch. See docs/specification.md."""
