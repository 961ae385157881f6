#!lua flags=allow-oom
-- Adds a part to a draft, which vanishes if its maker dies. A full Redis takes it, since only a
-- shuffle frees memory. KEYS: the draft's parts. ARGV: the part, the seconds that a draft lasts.
redis.call('RPUSH', KEYS[1], ARGV[1])
return redis.call('EXPIRE', KEYS[1], ARGV[2])
