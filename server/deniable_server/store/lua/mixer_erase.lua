#!lua flags=allow-oom
-- Erases a shuffle that was acknowledged, and leaves the backlog if no answer is waiting.
-- KEYS: the app's backlog; the pool and window's state and label sets; the parts; each list of seals.
-- ARGV: the shuffle's header, the name in the backlog.
if redis.call('HGET', KEYS[2], 'header') ~= ARGV[1] then return 0 end
redis.call('HDEL', KEYS[2], 'header')
redis.call('UNLINK', KEYS[4])
if redis.call('HLEN', KEYS[3]) ~= #KEYS - 4 then return 1 end
for at = 5, #KEYS do
  if redis.call('EXISTS', KEYS[at]) == 1 then return 1 end
end
redis.call('SREM', KEYS[1], ARGV[2])
return 1
