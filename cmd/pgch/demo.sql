CREATE TABLE events (
    ts DateTime,
    user_id UInt64,
    country LowCardinality(String),
    kind LowCardinality(String),
    page String,
    status UInt16,
    cents UInt32
) ENGINE = MergeTree PARTITION BY toYYYYMM(ts) ORDER BY (kind, ts);

CREATE MATERIALIZED VIEW hourly ENGINE = SummingMergeTree ORDER BY (hour, kind) AS
SELECT toStartOfHour(ts) AS hour, kind, count() AS events, sum(cents) AS revenue
FROM events GROUP BY hour, kind;

CREATE MATERIALIZED VIEW daily ENGINE = SummingMergeTree ORDER BY (day, kind) AS
SELECT toDate(hour) AS day, kind, sum(events) AS events, sum(revenue) AS revenue
FROM hourly GROUP BY day, kind;

CREATE MATERIALIZED VIEW countries ENGINE = AggregatingMergeTree ORDER BY country AS
SELECT country, uniqState(user_id) AS users, count() AS events, sum(cents) AS revenue
FROM events GROUP BY country;

CREATE MATERIALIZED VIEW failures ENGINE = MergeTree ORDER BY ts AS
SELECT ts, page, status FROM events WHERE status >= 500;

CREATE MATERIALIZED VIEW best_days REFRESH EVERY 10 SECOND ENGINE = MergeTree ORDER BY day AS
SELECT day, sum(revenue) AS revenue FROM daily GROUP BY day ORDER BY revenue DESC LIMIT 10;
