package engine

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/sqlerr"
)

func TestSystemTablesListADamagedPart(t *testing.T) {
	fs := vfs.NewMem()
	c := connect(t, openEngine(t, Options{Dir: "data", FS: fs, Password: "secret"}))
	c.run(`CREATE TABLE t (d Date, n UInt64) ENGINE = MergeTree PARTITION BY d ORDER BY n;
		INSERT INTO t SELECT toDate('2024-01-01'), number FROM numbers(40000)`)
	names, err := fs.List("data/parts")
	if err != nil || len(names) != 1 {
		t.Fatalf("the files are %v: %v", names, err)
	}
	file, err := fs.OpenReadWrite("data/parts/"+names[0], vfs.WriteCategoryUnspecified)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil {
		_, err = file.WriteAt(make([]byte, info.Size()), 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	c.want("SELECT count(*), (SELECT sum(rows) FROM system.parts) FROM system.columns", "2,40000")
	c.want("SELECT max(data_compressed_bytes) FROM system.columns", "0")
	c.want("SELECT max(column_bytes_on_disk) FROM system.parts_columns", "0")
	c.want("SELECT min_date FROM system.parts", "1970-01-01")
}

func TestAMalformedS3QueryIsRefused(t *testing.T) {
	newTester(t, "").fails("SELECT * FROM s3('http://127.0.0.1:1/bucket/a.csv?versionId=1;2', 'CSV', 'n UInt8')", sqlerr.InvalidParameterValue, "malformed")
}
