-- A service's log: strings that are nearly all distinct, regular expressions, and keys that are nullable, wide or mixed.

-- table logs 5000000
CREATE TABLE logs (
    ts DateTime, service LowCardinality(String), level LowCardinality(String), trace String, client String, message String,
    account Nullable(Int64), zone Nullable(String), latency Nullable(Float64), bytes Int64
) ENGINE = MergeTree ORDER BY (service, ts)

-- generate
WITH {words} AS words, unit(number, 1) AS luck, intDiv(number, 2) AS request, toUInt64(600000 * pow(unit(request, 2), 2)) AS person
SELECT toDateTime('2024-09-01 00:00:00') + intDiv(number * 86400 * 14, {rows}), lower(pick(words, toUInt64(pow(40, unit(number, 3))))),
       multiIf(luck < 0.8, 'info', luck < 0.95, 'warn', 'error'), lower(hex(sipHash128(request, {seed}))),
       IPv4NumToString(toUInt32(cityHash64(person) % 4294967296)),
       multiIf(luck < 0.5, concat('GET /api/v', toString(1 + number % 3), '/', lower(pick(words, number % 900)), '/', toString(cityHash64(number) % 10000000), ' took ', toString(toUInt32(pow(3000, unit(number, 4)))), ' ms'),
               luck < 0.8, concat('user ', lower(pick(words, person)), toString(person), '@example.com signed in from ', pick(words, number)),
               luck < 0.95, concat('retry ', toString(number % 5), ' of job ', toString(cityHash64(number, 1) % 1000000000), ' after a Timeout in ', pick(words, number)),
               concat('connection refused: code=', toString(500 + number % 7), ' host=', lower(pick(words, number % 4000)), ' id=', toString(number))),
       if(unit(request, 5) < 0.3, NULL, toInt64(cityHash64(person, 2) % 1000000000000)),
       if(unit(person, 6) < 0.2, NULL, pick(words, toUInt64(pow(300, unit(person, 7))))),
       if(unit(number, 8) < 0.1, NULL, -80 * log(1 - unit(number, 9))), toInt64(pow(1000000, unit(number, 10)))
FROM numbers({rows})

-- query nullable integer key
SELECT account, count(*) AS n, avg(latency) FROM logs GROUP BY account ORDER BY n DESC, account LIMIT 10

-- query nullable string key
SELECT zone, count(account), max(latency), sum(coalesce(bytes + account % 10, 0)) FROM logs GROUP BY zone ORDER BY zone NULLS FIRST

-- query mixed keys
SELECT account, zone, level, toDate(ts) AS day, count(*) AS n FROM logs GROUP BY account, zone, level, day ORDER BY n DESC, account, zone, level, day LIMIT 10

-- query wide keys
SELECT trace, client, account, sum(bytes) AS total FROM logs GROUP BY trace, client, account ORDER BY total DESC, trace LIMIT 10

-- query float key
SELECT round(latency, 1) AS bucket, count(*) AS n FROM logs WHERE latency IS NOT NULL GROUP BY bucket ORDER BY n DESC, bucket LIMIT 10

-- query distinct traces
SELECT count(DISTINCT trace) FROM logs

-- query distinct messages ~
SELECT level, uniq(message) FROM logs GROUP BY level ORDER BY level

-- query repeated messages
SELECT message, count(*) AS n FROM logs GROUP BY message ORDER BY n DESC, message LIMIT 10

-- query one trace
SELECT count(*) FROM logs WHERE trace = '7f3a9c0e5b2d4f6a8c1e3b5d7f9a0c2e'

-- query first messages
SELECT message FROM logs ORDER BY message LIMIT 10

-- query extremes and lengths
SELECT service, min(message), max(trace), avg(length(message)) FROM logs GROUP BY service ORDER BY service

-- query join on traces
SELECT a.service, count(*) FROM logs a JOIN (SELECT trace FROM logs WHERE level = 'error') e ON e.trace = a.trace GROUP BY a.service ORDER BY a.service

-- query substring
SELECT count(*) FROM logs WHERE message LIKE '%refused%host=s%'

-- query substring in any case
SELECT count(*) FROM logs WHERE message ILIKE '%timeout in san%'

-- query alternatives
SELECT level, count(*) FROM logs WHERE match(message, 'refused|Timeout|denied') GROUP BY level ORDER BY level

-- query addresses
SELECT count(*) FROM logs WHERE match(message, '[a-z0-9_.]+@[a-z]+[.](com|org|net)')

-- query slow requests
SELECT count(*) FROM logs WHERE match(message, '^(GET|POST) /api/v[12]/.* took [0-9]{4,} ms$')

-- query captured code
SELECT extract(message, 'code=([0-9]+)') AS code, count(*) FROM logs GROUP BY code ORDER BY code

-- on duckdb
SELECT regexp_extract(message, 'code=([0-9]+)', 1) AS code, count(*) FROM logs GROUP BY code ORDER BY code

-- query templates
SELECT replaceRegexpAll(message, '[0-9]+', 'N') AS template, count(*) AS n FROM logs WHERE level <> 'info' GROUP BY template ORDER BY n DESC, template LIMIT 10

-- on duckdb
SELECT regexp_replace(message, '[0-9]+', 'N', 'g') AS template, count(*) AS n FROM logs WHERE level <> 'info' GROUP BY template ORDER BY n DESC, template LIMIT 10

-- query networks
SELECT splitByChar('.', client)[1] AS network, count(*) AS n FROM logs GROUP BY network ORDER BY n DESC, network LIMIT 10

-- on duckdb
SELECT split_part(client, '.', 1) AS network, count(*) AS n FROM logs GROUP BY network ORDER BY n DESC, network LIMIT 10

-- query exact median
SELECT service, quantileExact(0.5)(bytes) FROM logs GROUP BY service ORDER BY service

-- on duckdb
SELECT service, quantile_disc(bytes, 0.5) FROM logs GROUP BY service ORDER BY service

-- query last message of each zone
SELECT zone, argMax(trace, bytes * 100000000 + toUnixTimestamp(ts) % 100000000) FROM logs WHERE zone IS NOT NULL GROUP BY zone ORDER BY zone LIMIT 20

-- on duckdb
SELECT zone, arg_max(trace, bytes * 100000000 + epoch(ts)::bigint % 100000000) FROM logs WHERE zone IS NOT NULL GROUP BY zone ORDER BY zone LIMIT 20
