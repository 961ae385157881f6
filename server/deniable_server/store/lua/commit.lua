#!lua
-- Counts each batch of a group whose id is new, and returns one outcome for each batch.
-- Redis does not roll a script back, so all checks come before the first write. The first line
-- makes a full Redis refuse the whole script, not one of its writes.
--
-- KEYS: the shard's state, pause and id-windows; each span's ids; each tally's counts; listings.
-- ARGV: the caller's format, the shard count, the caller's claim on a pause, the msgpack group.
-- The group has three lists. Spans: each one's name and end. Tallies: each one's listing and name.
-- Batches: each is its span, id, reports and whether it has counts, then for each definition its
-- tally, the number of cells, the cells and any counts.

local COUNTED, DUPLICATE, TOO_OLD, PAUSED = 0, 1, 2, 3
local ID_BYTES, IDS_PER_BUCKET, ARGUMENTS_PER_CALL, WEEK = 16, 12, 1000, 604800
local call, format_text = redis.call, string.format

local format, shards, salt, closed, closed_months =
  unpack(call('HMGET', KEYS[1], 'format', 'shards', 'salt', 'closed', 'closed_months'))
if not format or tonumber(format) > tonumber(ARGV[1]) or shards ~= ARGV[2] then
  return redis.error_reply('LAYOUT the store is missing, or has another format or shard count')
end
local pause = call('GET', KEYS[2]) or ''
local paused_spans = string.match(pause, '^export:%x+ (.+)$')
if pause ~= ARGV[3] and not paused_spans then
  return redis.error_reply('PAUSED an export or an import is under way')
end
closed = tonumber(closed) or -math.huge
closed_months = tonumber(closed_months) or closed

local function whole(number)
  return format_text('%d', number)
end

-- The ids of a window are one hash of packed buckets, which grows by linear hashing: `n` ids
-- fill floor(n / IDS_PER_BUCKET) + 1 buckets. The salt keeps senders from aiming at one bucket.

local function scatter(id)
  return tonumber(string.sub(redis.sha1hex(salt .. id), 1, 8), 16)
end

local function bucket_count(ids)
  local count = math.floor(ids.n / IDS_PER_BUCKET) + 1
  local _, exponent = math.frexp(count)
  return count, 2 ^ (exponent - 1)
end

local function read_bucket(ids, index)
  return ids.changed[index] or call('HGET', ids.key, whole(index)) or ''
end

local function holds(bucket, id)
  local at = string.find(bucket, id, 1, true)
  while at and at % ID_BYTES ~= 1 do
    at = string.find(bucket, id, at + 1, true)
  end
  return at
end

local function split(ids, index, round)
  local bucket, stay, leave = read_bucket(ids, index), {}, {}
  for at = 1, #bucket, ID_BYTES do
    local id = string.sub(bucket, at, at + ID_BYTES - 1)
    table.insert(scatter(id) % (2 * round) == index and stay or leave, id)
  end
  ids.changed[index], ids.changed[index + round] = table.concat(stay), table.concat(leave)
end

local function add_id(ids, id)
  local count, round = bucket_count(ids)
  local index = scatter(id) % (2 * round)
  if index >= count then index = index - round end
  local bucket = read_bucket(ids, index)
  if holds(bucket, id) then return false end
  ids.changed[index], ids.n = bucket .. id, ids.n + 1
  if ids.n % IDS_PER_BUCKET == 0 then split(ids, count - round, round) end
  return true
end

-- Add the group up in memory.

local about_spans, about_tallies, group = unpack(cmsgpack.unpack(ARGV[4]))
local span_count, tally_count = #about_spans / 2, #about_tallies / 2
local first_tally, spans = 3 + span_count, {}
for at = 1, span_count do
  local key, name, window_end = KEYS[3 + at], about_spans[2 * at - 1], about_spans[2 * at]
  local n = tonumber(call('HGET', key, 'n')) or 0
  spans[at] = { key = key, n = n, is_new = n == 0, changed = {}, name = name, ends = window_end }
  local is_month = window_end - string.match(name, ':([^:]+):[^:]+$') > WEEK
  if window_end <= (is_month and closed_months or closed) then
    spans[at].refusal = TOO_OLD
  elseif paused_spans and string.sub(name, 1, #paused_spans) == paused_spans then
    spans[at].refusal = PAUSED
  end
end

-- `writes` has a tally, a cell and a count in turn; `written` finds a cell that is there already.
local outcomes, writes, written, length = {}, {}, {}, 0
local batches, duplicates, reports = 0, 0, 0
for index, batch in ipairs(group) do
  local ids = spans[batch[1]]
  if ids.refusal then
    outcomes[index] = ids.refusal
  elseif add_id(ids, batch[2]) then
    local at, has_counts = 5, batch[4]
    while batch[at] do
      local tally, cells = batch[at], batch[at + 1]
      for position = at + 2, at + 1 + cells do
        local cell, count = batch[position], has_counts and batch[position + cells] or 1
        local both = cell * tally_count + tally
        local known = written[both]
        if known then
          writes[known] = writes[known] + count
        else
          writes[length + 1], writes[length + 2], writes[length + 3] = tally, cell, count
          length = length + 3
          written[both] = length
        end
      end
      at = at + 2 + (has_counts and 2 * cells or cells)
    end
    batches, reports, outcomes[index] = batches + 1, reports + batch[3], COUNTED
  else
    duplicates, outcomes[index] = duplicates + 1, DUPLICATE
  end
end

-- Fail now on whatever would fail a write: a listing of the wrong type, or a forbidden command.
-- A deleted definition has no counts, so only a new tally can be one of those.

local new_listings = {}
local function find_new(low, high)
  local found = call('EXISTS', unpack(KEYS, first_tally + low, first_tally + high))
  if found == 0 then
    for tally = low, high do
      new_listings[tally] = KEYS[first_tally + tally_count + about_tallies[2 * tally - 1]]
    end
  elseif found <= high - low then
    local middle = math.floor((low + high) / 2)
    find_new(low, middle)
    find_new(middle + 1, high)
  end
end
for low = 1, tally_count, ARGUMENTS_PER_CALL do
  find_new(low, math.min(low + ARGUMENTS_PER_CALL - 1, tally_count))
end
for _, listing in pairs(new_listings) do
  call('ZCARD', listing)
  if call('HEXISTS', KEYS[1], 'deleted ' .. listing) == 1 then
    return redis.error_reply('DELETED a definition in this group was deleted')
  end
end
call('ZCARD', KEYS[3])
for _, command in ipairs({ 'HSET', 'HINCRBY', 'ZADD' }) do
  if not redis.acl_check_cmd(command, KEYS[1], '0', '0') then
    return redis.error_reply('NOPERM this Redis user may not run ' .. command)
  end
end

-- Write.

for _, ids in ipairs(spans) do
  if next(ids.changed) then
    local fields, size = { 'n', whole(ids.n) }, 2
    for index, bucket in pairs(ids.changed) do
      fields[size + 1], fields[size + 2], size = whole(index), bucket, size + 2
    end
    for at = 1, size, ARGUMENTS_PER_CALL do
      call('HSET', ids.key, unpack(fields, at, math.min(at + ARGUMENTS_PER_CALL - 1, size)))
    end
    if ids.is_new then call('ZADD', KEYS[3], whole(ids.ends), ids.name) end
  end
end
for at = 1, length, 3 do
  local tally, count = writes[at], writes[at + 2]
  local amount = count == 1 and '1' or whole(count)
  call('HINCRBY', KEYS[first_tally + tally], format_text('%d', writes[at + 1]), amount)
  if new_listings[tally] then
    local name = about_tallies[2 * tally]
    call('ZADD', new_listings[tally], string.match(name, '^[^:]+'), name)
    new_listings[tally] = nil
  end
end
-- A duplicate writes too, so a WAIT after it covers the first copy, which may not be replicated.
for field, count in pairs({ batches = batches, duplicates = duplicates, reports = reports }) do
  if count > 0 then call('HINCRBY', KEYS[1], field, whole(count)) end
end
return outcomes
