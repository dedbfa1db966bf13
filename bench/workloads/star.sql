-- A retailer's sales, with five dimensions around them.

-- table sales 10000000
CREATE TABLE sales (
    order_id UInt64, day Date, customer_id UInt32, product_id UInt32, store_id UInt32, supplier_id UInt32,
    quantity Int16, price Decimal(12, 2), discount Int16, cost Decimal(12, 2)
) ENGINE = MergeTree ORDER BY (day, order_id)

-- generate
WITH intDiv(number, 4) AS purchase, toUInt32(intDiv({rows}, 50) * pow(unit(number, 2), 2)) AS product
SELECT purchase, toDate('2019-01-01') + intDiv(purchase * 4 * 1826, {rows}), toUInt32(intDiv({rows}, 20) * pow(unit(purchase, 1), 1.5)), product,
       toUInt32(1000 * unit(purchase, 3)), toUInt32(20000 * unit(product, 4)), 1 + toInt16(49 * pow(unit(number, 5), 2)),
       toDecimal64(round(2 + 900 * pow(unit(product, 6), 3), 2), 2), toInt16(11 * unit(number, 7)), toDecimal64(round(1 + 500 * pow(unit(product, 6), 3), 2), 2)
FROM numbers({rows})

-- table customers 500000
CREATE TABLE customers (customer_id UInt32, name String, segment LowCardinality(String), nation LowCardinality(String), region LowCardinality(String)) ENGINE = MergeTree ORDER BY customer_id

-- generate
WITH {words} AS words, toUInt8(25 * unit(number, 1)) AS nation
SELECT number, concat(pick(words, number), ' ', toString(number)), ['home','office','trade','public','student'][1 + toUInt8(5 * unit(number, 2))],
       concat('nation ', toString(nation)), ['north','south','east','west','centre'][1 + nation % 5]
FROM numbers({rows})

-- table products 200000
CREATE TABLE products (product_id UInt32, title String, brand String, category LowCardinality(String), weight Int32) ENGINE = MergeTree ORDER BY product_id

-- generate
WITH {words} AS words, toUInt16(1000 * unit(number, 1)) AS brand
SELECT number, lower(concat(pick(words, number), ' ', pick(words, number + 7))), concat('brand ', toString(brand)), concat('category ', toString(brand % 25)), toInt32(5000 * unit(number, 2))
FROM numbers({rows})

-- table stores 1000
CREATE TABLE stores (store_id UInt32, city String, format LowCardinality(String)) ENGINE = MergeTree ORDER BY store_id

-- generate
WITH {words} AS words
SELECT number, pick(words, number % 250), ['mall','street','outlet','online'][1 + toUInt8(4 * unit(number, 1))] FROM numbers(1000)

-- table suppliers 20000
CREATE TABLE suppliers (supplier_id UInt32, nation LowCardinality(String), region LowCardinality(String)) ENGINE = MergeTree ORDER BY supplier_id

-- generate
WITH toUInt8(25 * unit(number, 9)) AS nation
SELECT number, concat('nation ', toString(nation)), ['north','south','east','west','centre'][1 + nation % 5] FROM numbers(20000)

-- table days 1826
CREATE TABLE days (day Date, year Int16, month Int16, holiday UInt8) ENGINE = MergeTree ORDER BY day

-- generate
WITH toDate('2019-01-01') + number AS day
SELECT day, toYear(day), toMonth(day), unit(number, 1) < 0.04 FROM numbers(1826)

-- query discounts of a year
SELECT sum(s.price * s.discount) FROM sales s JOIN days d ON d.day = s.day WHERE d.year = 2021 AND s.discount BETWEEN 1 AND 3 AND s.quantity < 25

-- query brands of a category
SELECT d.year, p.brand, sum(s.price * s.quantity) FROM sales s JOIN days d ON d.day = s.day JOIN products p ON p.product_id = s.product_id
JOIN suppliers u ON u.supplier_id = s.supplier_id WHERE p.category = 'category 12' AND u.region = 'west' GROUP BY d.year, p.brand ORDER BY d.year, p.brand

-- query trade between nations
SELECT c.nation AS buyer, u.nation AS seller, d.year, sum(s.price * s.quantity) AS revenue FROM sales s JOIN customers c ON c.customer_id = s.customer_id
JOIN suppliers u ON u.supplier_id = s.supplier_id JOIN days d ON d.day = s.day WHERE c.region = 'east' AND u.region = 'east'
GROUP BY buyer, seller, d.year ORDER BY d.year, revenue DESC, buyer, seller

-- query five joins, filtered
SELECT d.year, c.nation, t.format, sum(s.price - s.cost) FROM sales s JOIN days d ON d.day = s.day JOIN customers c ON c.customer_id = s.customer_id
JOIN products p ON p.product_id = s.product_id JOIN stores t ON t.store_id = s.store_id JOIN suppliers u ON u.supplier_id = s.supplier_id
WHERE c.region = 'north' AND u.region IN ('north', 'south') AND p.weight < 2000 AND t.format <> 'online' GROUP BY d.year, c.nation, t.format ORDER BY d.year, c.nation, t.format

-- query five joins, all rows
SELECT d.year, c.segment, p.category, t.format, u.region, sum(s.quantity) AS units FROM sales s JOIN days d ON d.day = s.day JOIN customers c ON c.customer_id = s.customer_id
JOIN products p ON p.product_id = s.product_id JOIN stores t ON t.store_id = s.store_id JOIN suppliers u ON u.supplier_id = s.supplier_id
GROUP BY d.year, c.segment, p.category, t.format, u.region ORDER BY units DESC, d.year, c.segment, p.category, t.format, u.region LIMIT 20

-- query best customers
SELECT c.name, sum(s.price * s.quantity) AS spent FROM sales s JOIN customers c ON c.customer_id = s.customer_id GROUP BY c.name ORDER BY spent DESC, c.name LIMIT 10

-- query large orders
SELECT count(*), max(units) FROM (SELECT order_id, sum(quantity) AS units FROM sales GROUP BY order_id HAVING sum(quantity) > 150) AS large

-- query customers who left
SELECT segment, count(*) FROM customers WHERE customer_id NOT IN (SELECT customer_id FROM sales WHERE day >= '2023-07-01') GROUP BY segment ORDER BY segment

-- query bought together
SELECT a.product_id AS one, b.product_id AS other, count(*) AS n FROM sales a JOIN sales b ON a.order_id = b.order_id
WHERE a.day >= '2023-01-01' AND b.day >= '2023-01-01' AND a.product_id < b.product_id GROUP BY one, other ORDER BY n DESC, one, other LIMIT 10

-- query above the product's mean
SELECT count(*) FROM sales s JOIN (SELECT product_id, sum(quantity) AS total, count(*) AS n FROM sales GROUP BY product_id) m ON m.product_id = s.product_id WHERE s.quantity * m.n > 2 * m.total

-- query best three of each store
SELECT count(*), sum(units) FROM (SELECT units, row_number() OVER (PARTITION BY store_id ORDER BY units DESC, day) AS place
FROM (SELECT store_id, day, sum(quantity) AS units FROM sales GROUP BY store_id, day) AS daily) AS ranked WHERE place <= 3

-- query pricing summary
SELECT discount, sum(quantity), sum(price), sum(price * (100 - discount)), sum(price * quantity - cost), avg(quantity), count(*) FROM sales WHERE day <= '2023-09-01' GROUP BY discount ORDER BY discount
