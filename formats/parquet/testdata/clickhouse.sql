-- Writes clickhouse.parquet.
INSERT INTO FUNCTION file('clickhouse.parquet')
SELECT number % 2 = 0 ? true : false AS flag, toInt8(-number) AS i8, toUInt32(4000000000 + number) AS u32, bitNot(number) AS u64,
       toInt128(number) - 5 AS i128, toFloat32(number / 4) AS f32, toDecimal32(number, 2) / -4 AS d9, toDecimal128(number, 20) - 3 AS d38,
       if(number % 3 = 0, NULL, 'v' || toString(number % 2)) AS text, toFixedString('a' || toString(number % 10), 3) AS fixed,
       CAST(number % 2, 'Enum8(\'no\' = 0, \'yes\' = 1)') AS label, toDate('2024-02-28') + number AS day,
       toDateTime('2024-01-01 00:00:00', 'UTC') + number AS moment, toUUID('00112233-4455-6677-8899-aabbccddeeff') AS id,
       toIPv4('200.1.2.3') AS v4, toIPv6('2001:db8::1') AS v6, arrayMap(x -> range(x), range(number % 4)) AS lists,
       map('k', [number], 'e', []) AS pairs, (number, 'x') AS pair
FROM numbers(20)
SETTINGS engine_file_truncate_on_insert = 1, output_format_parquet_write_bloom_filter = 0, output_format_parquet_write_page_index = 0;
