package planner_test

import (
	"testing"

	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

func TestResolveType(t *testing.T) {
	for text, want := range map[string]string{
		"Int8": "Int8", "int8": "Nullable(Int64)", "INTEGER": "Nullable(Int32)", "uint32": "UInt32",
		"Date": "Date", "DATE": "Nullable(Date32)", "Bool": "Bool", "bool": "Nullable(Bool)", "UUID": "UUID",
		"Decimal": "Decimal(10, 0)", "Decimal64(4)": "Decimal(18, 4)", "numeric(5)": "Nullable(Decimal(5, 0))",
		"double precision": "Nullable(Float64)", "float(10)": "Nullable(Float32)",
		"LowCardinality(Nullable(String))": "Nullable(String)", "FixedString(2)": "FixedString(2)",
		"DateTime('Asia/Tokyo')": "DateTime('Asia/Tokyo')", "DateTime64": "DateTime64(3)",
		"Enum8('b' = 2, 'c', 'a' = -1)": "Enum8('a' = -1, 'b' = 2, 'c' = 3)", "Enum('a' = 300)": "Enum16('a' = 300)",
		"AggregateFunction(quantile(0.9), Float64)": "AggregateFunction(quantile(0.9), Float64)",
		"SimpleAggregateFunction(sum, UInt64)":      "UInt64",
		"pg_catalog.int4":                           "Nullable(Int32)",
		"Map(String, Array(Array(Int8)))":           "Map(String, Array(Array(Int8)))", "Tuple(double precision)": "Tuple(Nullable(Float64))",
		"Tuple(`a b` Int8, date Date)": "Tuple(`a b` Int8, date Date)",

		"Tuple(a Int8, Int8)": "22023", "Tuple(a Int8, a Int8)": "42701", "Map(Nullable(Int8), Int8)": "22023",
		"public.int4": "42704", "timetz": "0A000", "interval day": "0A000", "void[]": "42704",
		"Strnig": "42704", "Array(AggregateFunction(count))": "0A000", "numeric(50)": "0A000", "Int32(4)": "42601",
		"FixedString": "22023", "varchar(0)": "22023", "DateTime64(10)": "22023", "DateTime('Nowhere')": "22023",
		"Enum8('a' = 200)": "22003", "Enum8('a', 'a')": "22023", "AggregateFunction(nothing, Int8)": "42883",
	} {
		var got string
		name, err := sql.ParseType(text, sql.Postgres)
		if err == nil {
			resolved, failure := planner.ResolveType(name)
			if err = failure; err == nil {
				got = resolved.String()
			}
		}
		if err != nil {
			got = string(sqlerr.From(err).Code)
		}
		if got != want {
			t.Errorf("%s: got %s (%v), want %s", text, got, err, want)
		}
	}
}
