"""How long the host waits for things, in seconds."""

EXIT_TIMEOUT = 1.5
RECORD_LEDGER_WAIT = 0.1  # after this, the value waits in memory instead
LEDGER_WAIT = 2.0
FIRST_LEDGER_POLL, MAX_LEDGER_POLL = 0.002, 0.05
NOTE_WAIT = 0.05
FORK_WAIT = 5.0
DISABLE_WAIT = 1.0  # for a request that is already under way
STOP_WAIT = 1.0  # for the background thread to leave the ledger
SAVE_INTERVAL = 10.0
LINGER = 0.5  # lets the app set its labels before presence leaves
REQUEST_TIMEOUT = 10.0
