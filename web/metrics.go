package web

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pgch/pgch/engine"
	"github.com/pgch/pgch/engine/system"
)

const (
	seriesPrefix = "pgch_"
	// maxScrapes bounds the work that clients without a login can cause.
	maxScrapes = 4
)

func metricsHandler(e *engine.Engine) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector{e})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
}

type collector struct{ engine *engine.Engine }

// Describe is silent, since some series come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	now := c.engine.Metrics()
	for kind, measures := range map[prometheus.ValueType][]system.Measure{prometheus.GaugeValue: now.Gauges, prometheus.CounterValue: now.Counters} {
		for _, m := range measures {
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc(seriesPrefix+m.Series, m.Description, nil, nil), kind, float64(m.Value))
		}
	}
	buckets, within := map[float64]uint64{}, uint64(0)
	for class, bound := range system.DurationBounds {
		within += now.Statements.Durations[class]
		buckets[bound.Seconds()] = within
	}
	out <- prometheus.MustNewConstHistogram(prometheus.NewDesc(seriesPrefix+"statement_seconds", "How long statements took.", nil, nil),
		uint64(now.Statements.Statements), now.Statements.Elapsed.Seconds(), buckets)
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc(seriesPrefix+"build_info", "The version of pgch.", []string{"version"}, nil),
		prometheus.GaugeValue, 1, engine.Version())
}
