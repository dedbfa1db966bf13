package pgcatalog

import (
	"os"
	"time"
)

// ClickHouse's functions about the server.

func init() {
	for _, name := range []string{"hostName", "FQDN", "displayName"} {
		define(function{name: name, result: "text", compute: func(*Reader, arguments) (any, error) { return os.Hostname() },
			description: "The name of the server's machine.", example: name + "() <> ''", answer: "t"})
	}
	define(function{
		name: "uptime", result: "int8", compute: func(r *Reader, _ arguments) (any, error) { return int64(time.Since(r.Server.Started).Seconds()), nil },
		description: "The seconds since the server started.", example: "uptime() >= 0", answer: "t",
	}, function{
		name: "connectionId", result: "int8", compute: func(r *Reader, _ arguments) (any, error) { return r.PID, nil },
		description: "The same as pg_backend_pid.", example: "connectionId() = pg_backend_pid()", answer: "t",
	})
}
