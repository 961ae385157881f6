#!lua flags=allow-oom
-- A stored shuffle's header. It also writes, so that a WAIT after it covers that shuffle.
-- KEYS: the pool and window's state.
local header = redis.call('HGET', KEYS[1], 'header')
if header then redis.call('HINCRBY', KEYS[1], 'reads', 1) end
return header
