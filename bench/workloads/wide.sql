-- Web analytics in one table of 100 columns.

-- table hits 2000000
CREATE TABLE hits (
    hit_time DateTime, site UInt32, visitor UInt64, title String, phrase String, flag1 UInt8, flag2 UInt8, flag3 UInt8, flag4 UInt8, flag5 UInt8,
    flag6 UInt8, flag7 UInt8, flag8 UInt8, flag9 UInt8, flag10 UInt8, flag11 UInt8, flag12 UInt8, flag13 UInt8, flag14 UInt8, flag15 UInt8,
    flag16 UInt8, flag17 UInt8, flag18 UInt8, flag19 UInt8, flag20 UInt8, flag21 UInt8, flag22 UInt8, flag23 UInt8, flag24 UInt8, flag25 UInt8,
    code1 Int16, code2 Int16, code3 Int16, code4 Int16, code5 Int16, code6 Int16, code7 Int16, code8 Int16, code9 Int16, code10 Int16,
    code11 Int16, code12 Int16, code13 Int16, code14 Int16, code15 Int16, code16 Int16, code17 Int16, code18 Int16, code19 Int16, code20 Int16,
    code21 Int16, code22 Int16, code23 Int16, code24 Int16, code25 Int16, size1 Int32, size2 Int32, size3 Int32, size4 Int32, size5 Int32,
    size6 Int32, size7 Int32, size8 Int32, size9 Int32, size10 Int32, size11 Int32, size12 Int32, size13 Int32, size14 Int32, size15 Int32,
    size16 Int32, size17 Int32, size18 Int32, size19 Int32, size20 Int32, time1 Float64, time2 Float64, time3 Float64, time4 Float64,
    time5 Float64, time6 Float64, time7 Float64, time8 Float64, time9 Float64, time10 Float64, tag1 LowCardinality(String),
    tag2 LowCardinality(String), tag3 LowCardinality(String), tag4 LowCardinality(String), tag5 LowCardinality(String),
    tag6 LowCardinality(String), tag7 LowCardinality(String), tag8 LowCardinality(String), tag9 LowCardinality(String),
    tag10 LowCardinality(String), tag11 LowCardinality(String), tag12 LowCardinality(String), tag13 LowCardinality(String),
    tag14 LowCardinality(String), tag15 LowCardinality(String)
) ENGINE = MergeTree ORDER BY (site, hit_time)

-- generate
WITH {words} AS words
SELECT toDateTime('2024-05-01 00:00:00') + intDiv(number * 86400 * 30, {rows}), toUInt32(pow(5000, unit(number, 1))),
       cityHash64(toUInt64(400000 * pow(unit(intDiv(number, 4), 2), 2))) % 9000000000000000000,
       concat(pick(words, toUInt64(pow(90000, unit(number, 3)))), ' ', pick(words, 1 + toUInt64(pow(90000, unit(number, 3))))),
       if(unit(number, 4) < 0.85, '', lower(concat(pick(words, toUInt64(pow(200000, unit(number, 5)))), ' ', pick(words, toUInt64(pow(300, unit(number, 6))))))),
       unit(number, 11) < 0.5, unit(number, 12) < 0.25, unit(number, 13) < 0.167, unit(number, 14) < 0.125, unit(number, 15) < 0.1,
       unit(number, 16) < 0.083, unit(number, 17) < 0.071, unit(number, 18) < 0.062, unit(number, 19) < 0.056, unit(number, 20) < 0.05,
       unit(number, 21) < 0.045, unit(number, 22) < 0.042, unit(number, 23) < 0.038, unit(number, 24) < 0.036, unit(number, 25) < 0.033,
       unit(number, 26) < 0.031, unit(number, 27) < 0.029, unit(number, 28) < 0.028, unit(number, 29) < 0.026, unit(number, 30) < 0.025,
       unit(number, 31) < 0.024, unit(number, 32) < 0.023, unit(number, 33) < 0.022, unit(number, 34) < 0.021, unit(number, 35) < 0.02,
       toInt16(pow(8, unit(number, 36))), toInt16(pow(32, unit(number, 37))), toInt16(pow(72, unit(number, 38))),
       toInt16(pow(128, unit(number, 39))), toInt16(pow(200, unit(number, 40))), toInt16(pow(288, unit(number, 41))),
       toInt16(pow(392, unit(number, 42))), toInt16(pow(512, unit(number, 43))), toInt16(pow(648, unit(number, 44))),
       toInt16(pow(800, unit(number, 45))), toInt16(pow(968, unit(number, 46))), toInt16(pow(1152, unit(number, 47))),
       toInt16(pow(1352, unit(number, 48))), toInt16(pow(1568, unit(number, 49))), toInt16(pow(1800, unit(number, 50))),
       toInt16(pow(2048, unit(number, 51))), toInt16(pow(2312, unit(number, 52))), toInt16(pow(2592, unit(number, 53))),
       toInt16(pow(2888, unit(number, 54))), toInt16(pow(3200, unit(number, 55))), toInt16(pow(3528, unit(number, 56))),
       toInt16(pow(3872, unit(number, 57))), toInt16(pow(4232, unit(number, 58))), toInt16(pow(4608, unit(number, 59))),
       toInt16(pow(5000, unit(number, 60))), toInt32(1000 * pow(unit(number, 61), 3)), toInt32(8000 * pow(unit(number, 62), 3)),
       toInt32(27000 * pow(unit(number, 63), 3)), toInt32(64000 * pow(unit(number, 64), 3)), toInt32(125000 * pow(unit(number, 65), 3)),
       toInt32(216000 * pow(unit(number, 66), 3)), toInt32(343000 * pow(unit(number, 67), 3)), toInt32(512000 * pow(unit(number, 68), 3)),
       toInt32(729000 * pow(unit(number, 69), 3)), toInt32(1000000 * pow(unit(number, 70), 3)), toInt32(1331000 * pow(unit(number, 71), 3)),
       toInt32(1728000 * pow(unit(number, 72), 3)), toInt32(2197000 * pow(unit(number, 73), 3)), toInt32(2744000 * pow(unit(number, 74), 3)),
       toInt32(3375000 * pow(unit(number, 75), 3)), toInt32(4096000 * pow(unit(number, 76), 3)), toInt32(4913000 * pow(unit(number, 77), 3)),
       toInt32(5832000 * pow(unit(number, 78), 3)), toInt32(6859000 * pow(unit(number, 79), 3)), toInt32(8000000 * pow(unit(number, 80), 3)),
       round(-50 * log(1 - unit(number, 81)), 2), round(-100 * log(1 - unit(number, 82)), 2), round(-150 * log(1 - unit(number, 83)), 2),
       round(-200 * log(1 - unit(number, 84)), 2), round(-250 * log(1 - unit(number, 85)), 2), round(-300 * log(1 - unit(number, 86)), 2),
       round(-350 * log(1 - unit(number, 87)), 2), round(-400 * log(1 - unit(number, 88)), 2), round(-450 * log(1 - unit(number, 89)), 2),
       round(-500 * log(1 - unit(number, 90)), 2), left(pick(words, toUInt64(pow(4, unit(number, 91)))), 8),
       left(pick(words, toUInt64(pow(16, unit(number, 92)))), 8), left(pick(words, toUInt64(pow(36, unit(number, 93)))), 8),
       left(pick(words, toUInt64(pow(64, unit(number, 94)))), 8), left(pick(words, toUInt64(pow(100, unit(number, 95)))), 8),
       left(pick(words, toUInt64(pow(144, unit(number, 96)))), 8), left(pick(words, toUInt64(pow(196, unit(number, 97)))), 8),
       left(pick(words, toUInt64(pow(256, unit(number, 98)))), 8), left(pick(words, toUInt64(pow(324, unit(number, 99)))), 8),
       left(pick(words, toUInt64(pow(400, unit(number, 100)))), 8), left(pick(words, toUInt64(pow(484, unit(number, 101)))), 8),
       left(pick(words, toUInt64(pow(576, unit(number, 102)))), 8), left(pick(words, toUInt64(pow(676, unit(number, 103)))), 8),
       left(pick(words, toUInt64(pow(784, unit(number, 104)))), 8), left(pick(words, toUInt64(pow(900, unit(number, 105)))), 8)
FROM numbers({rows})

-- query every column of a few rows
SELECT * FROM hits WHERE phrase LIKE '%ville%' AND flag3 = 1 ORDER BY hit_time, visitor, size20 LIMIT 10

-- query filter and limit ?
SELECT * FROM hits WHERE code9 = 77 AND size3 > 1000 LIMIT 100

-- query one visitor ?
SELECT * FROM hits WHERE size20 = 123456 OR size19 BETWEEN 3000000 AND 3000100

-- query largest rows
SELECT * FROM hits ORDER BY time7 DESC, hit_time, visitor LIMIT 10

-- query sixty sums
SELECT sum(flag1), sum(flag2), sum(flag3), sum(flag4), sum(flag5), sum(flag6), sum(flag7), sum(flag8), sum(flag9), sum(flag10), sum(flag11),
       sum(flag12), sum(flag13), sum(flag14), sum(flag15), sum(code1), sum(code2), sum(code3), sum(code4), sum(code5), sum(code6), sum(code7),
       sum(code8), sum(code9), sum(code10), sum(code11), sum(code12), sum(code13), sum(code14), sum(code15), sum(code16), sum(code17), sum(code18),
       sum(code19), sum(code20), sum(code21), sum(code22), sum(code23), sum(code24), sum(code25), sum(size1), sum(size2), sum(size3), sum(size4),
       sum(size5), sum(size6), sum(size7), sum(size8), sum(size9), sum(size10), sum(size11), sum(size12), sum(size13), sum(size14), sum(size15),
       sum(size16), sum(size17), sum(size18), sum(size19), sum(size20) FROM hits

-- query shifted sums
SELECT sum(code20 + 0), sum(code20 + 1), sum(code20 + 2), sum(code20 + 3), sum(code20 + 4), sum(code20 + 5), sum(code20 + 6), sum(code20 + 7),
       sum(code20 + 8), sum(code20 + 9), sum(code20 + 10), sum(code20 + 11), sum(code20 + 12), sum(code20 + 13), sum(code20 + 14), sum(code20 + 15),
       sum(code20 + 16), sum(code20 + 17), sum(code20 + 18), sum(code20 + 19), sum(code20 + 20), sum(code20 + 21), sum(code20 + 22),
       sum(code20 + 23), sum(code20 + 24), sum(code20 + 25), sum(code20 + 26), sum(code20 + 27), sum(code20 + 28), sum(code20 + 29) FROM hits

-- query forty aggregates by tag
SELECT tag3, avg(time1), max(size1), min(code1), sum(flag1), avg(time2), max(size2), min(code2), sum(flag2), avg(time3), max(size3), min(code3),
       sum(flag3), avg(time4), max(size4), min(code4), sum(flag4), avg(time5), max(size5), min(code5), sum(flag5), avg(time6), max(size6),
       min(code6), sum(flag6), avg(time7), max(size7), min(code7), sum(flag7), avg(time8), max(size8), min(code8), sum(flag8), avg(time9),
       max(size9), min(code9), sum(flag9), avg(time10), max(size10), min(code10), sum(flag10)
FROM hits GROUP BY tag3 ORDER BY tag3

-- query conditional counts
SELECT site, count(*) AS n, sum(CASE WHEN code1 > 3 THEN size1 ELSE 0 END), sum(CASE WHEN code2 > 6 THEN size2 ELSE 0 END),
       sum(CASE WHEN code3 > 9 THEN size3 ELSE 0 END), sum(CASE WHEN code4 > 12 THEN size4 ELSE 0 END),
       sum(CASE WHEN code5 > 15 THEN size5 ELSE 0 END), sum(CASE WHEN code6 > 18 THEN size6 ELSE 0 END),
       sum(CASE WHEN code7 > 21 THEN size7 ELSE 0 END), sum(CASE WHEN code8 > 24 THEN size8 ELSE 0 END)
FROM hits GROUP BY site ORDER BY n DESC, site LIMIT 10

-- query several distinct counts
SELECT tag2, count(DISTINCT visitor), count(DISTINCT site), count(DISTINCT title) FROM hits GROUP BY tag2 ORDER BY tag2

-- query six keys
SELECT tag1, tag4, code2, flag1, flag2, site, count(*) AS n FROM hits GROUP BY tag1, tag4, code2, flag1, flag2, site
ORDER BY n DESC, tag1, tag4, code2, flag1, flag2, site LIMIT 10

-- query search phrases
SELECT phrase, min(title), count(*) AS n, count(DISTINCT visitor) FROM hits WHERE phrase <> '' GROUP BY phrase ORDER BY n DESC, phrase LIMIT 10

-- query many filters
SELECT count(*), avg(time2) FROM hits WHERE flag1 = 1 AND flag9 = 0 AND code3 IN (1, 2, 5, 9) AND size5 > 100 AND tag6 <> '' AND (time1 > 20 OR code7 < 4)

-- query one site
SELECT title, count(*) AS n FROM hits WHERE site = 3 AND hit_time >= '2024-05-10 00:00:00' AND flag4 = 0 GROUP BY title ORDER BY n DESC, title LIMIT 10
