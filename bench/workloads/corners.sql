-- What BI tools and analysts write besides plain groupings: floats, labels made in the query, statistics, exact division and lists.
-- like events

-- query float filter
SELECT count(*) FROM events WHERE country IN ('SA', 'LO', 'NE') AND duration BETWEEN 10 AND 200 AND status <> 200
-- query float arithmetic
SELECT sum(duration * status), max(duration / 2 - 1), avg(sqrt(duration)) FROM events
-- query float buckets
SELECT floor(duration / 50) * 50 AS bucket, count(*) FROM events GROUP BY bucket ORDER BY bucket
-- query spread
SELECT stddev_samp(duration), var_pop(duration), corr(duration, status) FROM events
-- query spread by country
SELECT country, max(duration), min(duration), stddev_pop(duration) FROM events GROUP BY country ORDER BY country
-- query exact division ~
SELECT avg(amount / status) * 1000 FROM events
-- on clickhouse
SELECT avg(toFloat64(amount) / status) * 1000 FROM events
-- query number as a label
SELECT CAST(status AS text) AS label, count(*) FROM events GROUP BY label ORDER BY label
-- query date as a label
SELECT formatDateTime(ts, '%Y-%m-%d') AS label, count(*) FROM events GROUP BY label ORDER BY label
-- on duckdb
SELECT strftime(ts, '%Y-%m-%d') AS label, count(*) FROM events GROUP BY label ORDER BY label
-- query joined labels
SELECT country || '-' || event_type AS label, count(*) AS n FROM events GROUP BY label ORDER BY n DESC, label LIMIT 10
-- query chosen label
SELECT CASE WHEN status >= 400 THEN 'failed' ELSE country END AS label, count(*) AS n FROM events GROUP BY label ORDER BY n DESC, label LIMIT 10
-- query chosen url
SELECT CASE WHEN status = 200 THEN url ELSE '' END AS page, count(*) AS n FROM events GROUP BY page ORDER BY n DESC, page LIMIT 10
-- query url lengths
SELECT length(url) AS size, count(*), avg(duration) FROM events GROUP BY size ORDER BY size
-- query url segments
SELECT segment, count(*) AS n FROM (SELECT arrayJoin(splitByChar('/', url)) AS segment FROM events WHERE event_type = 'click') AS s GROUP BY segment ORDER BY n DESC, segment LIMIT 5
-- on duckdb
SELECT segment, count(*) AS n FROM (SELECT unnest(string_split(url, '/')) AS segment FROM events WHERE event_type = 'click') AS s GROUP BY segment ORDER BY n DESC, segment LIMIT 5
-- query busiest seconds
SELECT ts, count(*) AS n FROM events GROUP BY ts ORDER BY n DESC, ts LIMIT 10
-- query urls of two kinds
SELECT count(*) FROM (SELECT url FROM events WHERE status = 500 UNION DISTINCT SELECT url FROM events WHERE status = 404) AS u
-- query landing pages ~
SELECT avg(length(page)) FROM (SELECT argMin(url, ts) AS page FROM events GROUP BY session_id) AS s
-- query a list for each session
SELECT sum(n) FROM (SELECT length(groupArray(status)) AS n FROM events GROUP BY session_id) AS s
-- on duckdb
SELECT sum(n) FROM (SELECT length(list(status)) AS n FROM events GROUP BY session_id) AS s
-- query top urls of each type
SELECT event_type, length(topK(10)(url)) FROM events GROUP BY event_type ORDER BY event_type
-- on duckdb
SELECT event_type, length(approx_top_k(url, 10)) FROM events GROUP BY event_type ORDER BY event_type
-- query moving average
SELECT count(*) FROM (SELECT avg(status) OVER (PARTITION BY user_id ORDER BY ts, status ROWS BETWEEN 10 PRECEDING AND CURRENT ROW) AS mean FROM events WHERE event_type = 'click') AS m WHERE mean > 300.01
-- query shifted keys
SELECT session_id % 1000000 AS k, session_id % 1000000 - 1 AS l, session_id % 1000000 - 2 AS m, count(*) AS n FROM events GROUP BY k, l, m ORDER BY n DESC, k LIMIT 10
