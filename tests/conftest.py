import os

from deniable.host.arguments import CI_VARIABLES

# A developer's own settings must not switch the SDK off, or send loopback traffic elsewhere.
for name in [name for name in os.environ if name == "DO_NOT_TRACK" or name.startswith("DENIABLE_")]:
    if not name.startswith("DENIABLE_TEST_"):
        del os.environ[name]
for name in CI_VARIABLES:
    os.environ.pop(name, None)
os.environ["no_proxy"] = "127.0.0.1,localhost," + os.environ.get("no_proxy", "")
# The tests already run in parallel, and numpy's own threads would only compete with them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
