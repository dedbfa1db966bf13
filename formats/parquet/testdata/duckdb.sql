-- Writes duckdb.parquet and duckdb_v2.parquet, which has the delta and split encodings.
CREATE TABLE sample AS
SELECT n::INTEGER * 7 - 20 AS i32, n * n * 1000000007 AS i64, n / 8 AS f64, 'row ' || n AS text, (n - 2.5)::DECIMAL(12, 3) AS d12,
       '\xFF\x00'::BLOB AS bytes, TIME '01:02:03.5' AS clock, INTERVAL '1 month 2 days 3.004 seconds' AS span,
       CASE n WHEN 1 THEN '-infinity' ELSE TIMESTAMP '1969-12-31 23:59:59.25' END AS stamp, TIMESTAMP_NS '2020-01-01 00:00:00.123456789' AS nanos,
       ('{"n": ' || n || '}')::JSON AS doc, CASE n % 4 WHEN 0 THEN NULL WHEN 1 THEN [] ELSE [n, NULL] END AS list,
       CASE n % 4 WHEN 0 THEN NULL ELSE {'a': nullif(n, 1), 'b': [{'c': 'x'}, NULL]} END AS record, MAP {'k': n, 'z': NULL} AS pairs
FROM range(200) AS numbers(n);
COPY sample TO 'duckdb.parquet' (COMPRESSION brotli);
COPY sample TO 'duckdb_v2.parquet' (PARQUET_VERSION V2, COMPRESSION gzip);
