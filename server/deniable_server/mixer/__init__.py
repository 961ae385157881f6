"""The mixer: it holds sealed answers that it cannot open, and hides them among dummies.

answers.py    takes a device's batch, whole and once
shuffling.py  decides which answers leave together, and adds the dummies
operators.py  the routes by which an aggregator registers pools and takes shuffles
vault.py      all that is kept in Redis, with store/lua/mixer_*.lua
app.py        puts these on the runtime that `deniable serve` has
"""
