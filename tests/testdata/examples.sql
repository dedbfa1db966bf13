-- What the manual's examples take for granted. A heading names a page and the number of an example on it.

-- backup.md 1
CREATE DATABASE shop;
CREATE TABLE shop.sales ENGINE = MergeTree ORDER BY n AS SELECT number AS n FROM numbers(10);

-- backup.md 2
BACKUP TABLE shop.sales TO File('nightly');

-- changing-tables.md 1
CREATE TABLE logs (day Date) ENGINE = MergeTree PARTITION BY toYYYYMM(day) ORDER BY day;
CREATE TABLE logs_fixed AS logs;
CREATE TABLE logs_cold AS logs;
INSERT INTO logs VALUES ('2024-01-05'), ('2024-03-05'), ('2024-05-05');
INSERT INTO logs_fixed VALUES ('2024-03-06');

-- clickhouse-functions.md 1
CREATE TABLE logs AS SELECT 'ERROR timeout after 30 s' AS line;

-- clickhouse-functions.md 3
CREATE TABLE log AS SELECT toString(now()) AS line;

-- clickhouse-functions.md 5
DROP TABLE hits;
CREATE TABLE hits (at DateTime, page String, kind String, country String, status UInt16, ms UInt32) ENGINE = MergeTree ORDER BY at;
INSERT INTO hits VALUES (now(), '/', 'view', 'NO', 200, 150);

-- clickhouse-sql.md 1
CREATE TABLE sales (day Date, tags Array(String), qty UInt32, price UInt32) ENGINE = MergeTree ORDER BY day;
INSERT INTO sales VALUES ('2024-01-05', ['new', 'red'], 2, 10);

-- durability.md 1
CREATE TABLE hits (day Date) ENGINE = MergeTree PARTITION BY toYYYYMM(day) ORDER BY day;
INSERT INTO hits VALUES ('2024-01-05');

-- exact-views.md 1
CREATE TABLE sales AS SELECT now() AS at, 'NO' AS country, 5 AS amount;

-- exact-views.md 2
CREATE TABLE events AS SELECT 1 AS user_id, 5 AS amount;
CREATE TABLE users AS SELECT 1 AS user_id, 'pro' AS plan, 'Oslo' AS city;

-- files.md 1
INSERT INTO FUNCTION file('orders.csv', CSVWithNames) SELECT 1 AS id, 5 AS amount;
CREATE TABLE wikistat (path String) ENGINE = MergeTree ORDER BY path;
INSERT INTO FUNCTION s3('https://host/wikistat/wikistat1.native.zst', 'key', 'secret') SELECT 'Oslo' AS path;
INSERT INTO FUNCTION s3('https://host/2023.parquet', 'key', 'secret') SELECT 1 AS n;
INSERT INTO FUNCTION s3('https://host/2024.parquet', 'key', 'secret') SELECT 2 AS n;
INSERT INTO FUNCTION s3('https://host/2025.parquet', 'key', 'secret') SELECT 3 AS n;

-- formats.md 1
CREATE TABLE events AS SELECT 1 AS id;
INSERT INTO FUNCTION file('events.jsonl') SELECT * FROM events;

-- formats.md 2
CREATE TABLE trips AS SELECT toDate('2024-03-01') AS day;
INSERT INTO FUNCTION file('trips.parquet') SELECT * FROM trips;
INSERT INTO FUNCTION s3('https://host/bucket/trips/1.parquet', 'key', 'secret') SELECT * FROM trips;

-- indexes.md 3
CREATE TABLE country_rows AS SELECT toUInt64(47) AS id, 'Norway' AS name;
CREATE TABLE parcels AS SELECT toUInt64(47) AS country;

-- loading.md 1
CREATE TABLE orders (order_id Nullable(Int64), ordered_on Nullable(Date)) ENGINE = MergeTree ORDER BY tuple();

-- loading.md 2
CREATE TABLE payments (id UInt64, cents UInt32) ENGINE = MergeTree ORDER BY id;

-- security.md 1
CREATE SCHEMA sales;
CREATE TABLE sales.events (n Int32);

-- tables.md 2
DROP TABLE hits;

-- views.md 1
CREATE TABLE hits (ts DateTime, site UInt32) ENGINE = MergeTree ORDER BY ts;

-- views.md 2
CREATE TABLE events AS SELECT now() AS at, 1 AS user_id, false AS is_bot;
