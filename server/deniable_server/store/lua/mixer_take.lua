#!lua
-- Takes a batch of sealed answers, whole or not at all. A repeat is known by its id alone: an
-- operator could send seals again and learn, from which were dropped, which had been real.
-- KEYS: the app's state, its windows and its backlog; the window's ids; then for each answer its
-- pool's label sets, the seals of its own set, and those of the set with no labels.
-- ARGV: the window, the batch's id, the most label sets; then for each answer its name in the
-- backlog, its label set, the set with no labels, and the seal.
if tonumber(ARGV[1]) <= (tonumber(redis.call('HGET', KEYS[1], 'closed')) or -math.huge) then
  return 'closed'
end
-- A repeat writes too, so a WAIT after it covers the first copy, which may not be replicated.
if redis.call('SADD', KEYS[4], ARGV[2]) == 0 then
  redis.call('HINCRBY', KEYS[1], 'duplicates', 1)
  return 'duplicate'
end
redis.call('ZADD', KEYS[2], ARGV[1], ARGV[1])
local answers = (#KEYS - 4) / 3
for answer = 0, answers - 1 do
  local sets, seals, unlabelled_seals = unpack(KEYS, 5 + 3 * answer, 7 + 3 * answer)
  local name, labels, unlabelled, seal = unpack(ARGV, 4 + 4 * answer, 7 + 4 * answer)
  if redis.call('HEXISTS', sets, labels) == 0 and redis.call('HLEN', sets) >= tonumber(ARGV[3]) then
    labels, seals = unlabelled, unlabelled_seals
  end
  redis.call('HINCRBY', sets, labels, 1)
  redis.call('RPUSH', seals, seal)
  redis.call('SADD', KEYS[3], name)
end
redis.call('HINCRBY', KEYS[1], 'batches', 1)
redis.call('HINCRBY', KEYS[1], 'answers', answers)
return 'taken'
