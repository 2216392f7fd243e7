// What Pyroscope asks of a profile. The rules, and the phrases that clients go by, are those of
// pkg/validation, pkg/distributor and api/model/labelset in its source. Where the server would mend
// a profile in silence, as by cutting a stack, the stand-in refuses it.
package main

import (
	"flag"
	"fmt"
	"regexp"
	"sort"
	"strings"
	"time"
	"unicode/utf8"
)

var (
	maxAge     = flag.Duration("max-age", time.Hour, "reject_older_than")
	skew       = flag.Duration("skew", 0, "how far the server's clock is ahead")
	maxSamples = flag.Int("max-samples", 16000, "max_profile_stacktrace_samples")
	maxLabels  = flag.Int("max-labels", 30, "max_label_names_per_series")
	maxSize    = flag.Int("max-size", 4<<20, "max_profile_size_bytes")
	burst      = flag.Int("burst", 2<<20, "ingestion_burst_size_mb, in bytes")

	labelName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`)
	// Grafana shows these kinds, and no others of the same name.
	kinds = map[string]string{
		"process_cpu": "[samples:count cpu:nanoseconds] cpu:nanoseconds",
		"wall":        "[samples:count wall:nanoseconds] wall:nanoseconds",
		"memory":      "[inuse_objects:count inuse_space:bytes] space:bytes",
	}
)

type labels map[string]string

func (l labels) add(name, value string) {
	_, isTaken := l[name]
	must(!isTaken, "profile with labels '%s' has duplicate label name: '%s'", l, name)
	l[name] = value
}

func (l labels) String() string {
	var pairs []string
	for name, value := range l {
		pairs = append(pairs, fmt.Sprintf("%s=%q", name, value))
	}
	sort.Strings(pairs)
	return "{" + strings.Join(pairs, ", ") + "}"
}

func checkLabels(l labels) {
	must(len(l) <= *maxLabels, "profile series '%s' has %d label names; limit %d", l, len(l), *maxLabels)
	must(l["service_name"] != "", "invalid labels '%s' with error: service name is not provided", l)
	must(l["__delta__"] == "false", "invalid labels '%s' with error: __delta__", l)
	for name, value := range l {
		isPrivate := strings.HasPrefix(name, "__") && name != "__name__" && name != "__delta__"
		must(labelName.MatchString(name) && len(name) <= 1024 && !isPrivate,
			"invalid labels '%s' with error: invalid label name '%s'", l, name)
		must(len(value) <= 2048, "profile with labels '%s' has label value too long: '%s'", l, value)
		must(value != "" && utf8.ValidString(value),
			"invalid labels '%s' with error: invalid label value '%s'", l, value)
	}
}

func checkProfile(l labels, p *profile) {
	now := time.Now().Add(*skew).Truncate(time.Millisecond).UTC()
	stamp, from, to := time.UnixMilli(p.Millis).UTC(), now.Add(-*maxAge), now.Add(10*time.Minute)
	must(stamp.After(from) && stamp.Before(to), "profile with labels '%s' is outside of ingestion window "+
		"(profile timestamp: %s, the ingestion window starts at %s and ends at %s)", l, stamp, from, to)
	must(p.Samples <= *maxSamples, "the profile with labels '%s' exceeds the samples count limit "+
		"(max_profile_stacktrace_samples, actual: %d, limit: %d)", l, p.Samples, *maxSamples)
	must(p.Samples > 0, "the profile would be dropped: it has no samples")
	must(p.Depth <= 1000, "a stack of %d frames would be cut", p.Depth)
	must(kinds[l["__name__"]] == fmt.Sprint(p.Columns, " ", p.PeriodType), "unknown profile type")
}

// The `name` of /ingest, which has no escapes.
func parseName(name string) labels {
	parts := regexp.MustCompile(`^([-./\w]+)\{([^}]*)\}$`).FindStringSubmatch(name)
	must(parts != nil, "name: character is not allowed")
	l := labels{"service_name": parts[1]}
	for _, pair := range strings.Split(parts[2], ",") {
		key, value, isPair := strings.Cut(pair, "=")
		must(isPair || parts[2] == "", "name: a value was cut at a comma")
		must(value == strings.TrimSpace(value), "name: a value would be trimmed")
		if isPair {
			l.add(key, value)
		}
	}
	return l
}

// /ingest names a profile by its columns.
func guessName(p *profile) string {
	for _, guess := range [][2]string{{"wall:", "wall"}, {"cpu", "process_cpu"}, {"inuse_", "memory"}} {
		if strings.Contains(fmt.Sprint(p.Columns), guess[0]) {
			return guess[1]
		}
	}
	return ""
}
