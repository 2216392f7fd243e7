// A strict stand-in for Pyroscope's two ways in, on loopback. For each request it adds a line to
// requests.json, and keeps the profile as N.pb.gz.
package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

var (
	port      = flag.Int("port", 0, "to listen on")
	useTLS    = flag.Bool("tls", false, "serve https, and write the certificate to ca.pem")
	tenant    = flag.String("tenant", "", "the X-Scope-OrgID to ask for")
	basic     = flag.String("basic", "", "USER:PASSWORD to ask for")
	faults    = flag.String("faults", "", "for request after request: ok, mute, outage, busy or page")
	delay     = flag.Duration("delay", 0, "before each answer")
	throttled = flag.String("throttled", "", "a service whose cpu profiles get 429")

	inFlight atomic.Int32

	uuid = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	lock sync.Mutex
	seen int
)

const pushPath = "/push.v1.PusherService/Push"

type record struct {
	*profile
	File          string `json:"file"`
	Path          string `json:"path"`
	Hash          string `json:"hash"` // of the address and the body
	Authorization string `json:"authorization"`
	Labels        labels `json:"labels"`
	InFlight      int32  `json:"in_flight"` // with this one, when it came
	Stored        bool   `json:"stored"`
	Error         string `json:"error"`
}

func readPush(request *http.Request, body []byte) (labels, []byte) {
	var push struct {
		Series []struct {
			Labels  []struct{ Name, Value string }
			Samples []struct {
				ID         string
				RawProfile []byte
			}
		}
	}
	must(request.Header.Get("Content-Type") == "application/json", "wrong Content-Type")
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&push)
	must(err == nil, "unmarshal message: %v", err)
	// Go's decoder ignores case, and the server's does not.
	for _, key := range []string{"series", "labels", "name", "value", "samples", "ID", "rawProfile"} {
		must(bytes.Contains(body, []byte(`"`+key+`"`)), "no %s", key)
	}
	must(len(push.Series) == 1 && len(push.Series[0].Samples) == 1, "the stand-in takes one profile")
	l := labels{}
	for _, pair := range push.Series[0].Labels {
		l.add(pair.Name, pair.Value)
	}
	must(uuid.MatchString(push.Series[0].Samples[0].ID), "the ID is no UUID")
	return l, push.Series[0].Samples[0].RawProfile
}

func (r *record) read(request *http.Request, body []byte) {
	defer func() {
		if problem := recover(); problem != nil {
			r.Error = fmt.Sprint(problem)
		}
	}()
	if r.Path == pushPath {
		r.Labels, body = readPush(request, body)
	}
	must(os.WriteFile(r.File, body, 0o644) == nil, "cannot write")
	r.profile = readProfile(body)
	if query := request.URL.Query(); r.Path != pushPath {
		from, _ := strconv.ParseInt(query.Get("from"), 10, 64)
		until, _ := strconv.ParseInt(query.Get("until"), 10, 64)
		must(query.Get("format") == "pprof" && from == r.Millis/1000 && until >= from, "wrong query")
		r.Labels = parseName(query.Get("name"))
		r.Labels.add("__name__", guessName(r.profile))
		r.Labels.add("__delta__", "false")
		r.Labels.add("pyroscope_spy", query.Get("spyName"))
	}
	checkProfile(r.Labels, r.profile)
	checkLabels(r.Labels)
}

func (r *record) fail(out http.ResponseWriter, status int, code, text string) {
	r.Error = text
	if r.Path != pushPath && status != 401 {
		text = "pushing IngestInput-pprof failed push series with index 0 and id  failed: " + code + ": " + text
		if status != 429 {
			status, code = 422, "unknown"
		}
	}
	out.Header().Set("Content-Type", "application/json")
	out.WriteHeader(status)
	json.NewEncoder(out).Encode(map[string]string{"code": code, "message": text})
}

func (r *record) answer(out http.ResponseWriter, request *http.Request, fault string) {
	user, password, _ := request.BasicAuth()
	switch {
	case *basic != "" && user+":"+password != *basic:
		r.fail(out, 401, "unauthenticated", "invalid credentials")
	case request.Header.Get("X-Scope-OrgID") != *tenant:
		r.fail(out, 401, "unauthenticated", "no org id")
	case fault == "page":
		io.WriteString(out, "<html>Please log in</html>")
	case fault == "outage":
		r.fail(out, 503, "unavailable", "service is unavailable")
	case fault == "busy" || r.profile != nil && r.Size > *burst:
		r.fail(out, 429, "resource_exhausted", "push rate limit exceeded")
	case r.Labels["service_name"] == *throttled && r.Labels["__name__"] == "process_cpu":
		r.fail(out, 429, "resource_exhausted", "limit of 1.0 GiB/day reached for usage group "+*throttled)
	case r.profile != nil && r.Size > *maxSize && r.Path == pushPath:
		r.fail(out, 400, "invalid_argument", "uncompressed profile payload size exceeds limit of 100 kB")
	case r.Error != "":
		r.fail(out, 400, "invalid_argument", r.Error)
	default:
		r.Stored = true
		if r.Path == pushPath {
			io.WriteString(out, "{}")
		}
	}
}

// A client has its answer only once the request is on record.
func serve(out http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if path := request.URL.Path; err != nil || request.Method != "POST" || path != pushPath && path != "/ingest" {
		http.NotFound(out, request)
		return
	}
	together := inFlight.Add(1)
	defer inFlight.Add(-1)
	time.Sleep(*delay)
	lock.Lock()
	defer lock.Unlock()
	fault := ""
	if list := strings.Split(*faults, ","); seen < len(list) {
		fault = list[seen]
	}
	seen++
	r := record{File: fmt.Sprintf("%d-%d.pb.gz", os.Getpid(), seen), Path: request.URL.Path,
		Hash:          fmt.Sprintf("%x", sha256.Sum256(append([]byte(request.RequestURI), body...))),
		InFlight:      together,
		Authorization: request.Header.Get("Authorization")}
	r.read(request, body)
	answer := httptest.NewRecorder()
	r.answer(answer, request, fault)
	log, err := os.OpenFile("requests.json", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	must(err == nil && json.NewEncoder(log).Encode(r) == nil && log.Close() == nil, "cannot write")
	if fault == "mute" {
		// Half an answer: with none at all, curl would send the request again by itself.
		out.Header().Set("Content-Length", "2")
		return
	}
	out.WriteHeader(answer.Code)
	out.Write(answer.Body.Bytes())
}

func main() {
	flag.Parse()
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", *port))
	must(err == nil, "%v", err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(serve)}}
	if *useTLS {
		server.StartTLS()
		certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		must(os.WriteFile("ca.pem", certificate, 0o644) == nil, "cannot write")
	} else {
		server.Start()
	}
	fmt.Println("listening on", server.URL)
	select {}
}
