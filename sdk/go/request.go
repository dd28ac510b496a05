package wadmit

import (
	"fmt"

	"wadmit.dev/wadmit/internal/abi"
)

// The operations of a [Request]. They have no type, so they compare with those of k8s.io/api.
const (
	Create  = "CREATE"
	Update  = "UPDATE"
	Delete  = "DELETE"
	Connect = "CONNECT"
)

// Request is one request from the API server. [Request.Get] reads the fields that are not here.
type Request struct {
	// Operation is Create, Update, Delete or Connect.
	Operation string
	Kind      struct{ Group, Version, Kind string }
	Resource  struct{ Group, Version, Resource string }
	// SubResource is empty if the request is for the object as a whole.
	SubResource string
	// Namespace is set even if the object lacks it.
	Namespace string
	// Name is empty under generateName, as for most pods.
	Name     string
	UserInfo UserInfo
	// DryRun is true if the result will not be stored.
	DryRun bool

	host     abi.Host
	answers  map[string][]byte
	warnings []string
	audit    map[string]string
}

// UserInfo tells who sent a request.
type UserInfo struct {
	Username string              `json:"username"`
	UID      string              `json:"uid,omitempty"`
	Groups   []string            `json:"groups,omitempty"`
	Extra    map[string][]string `json:"extra,omitempty"`
}

// Level is how much a log line matters.
type Level int

// The levels of [Request.Logf].
const (
	LevelError Level = iota
	LevelWarn
	LevelInfo
	LevelDebug
)

func newRequest(host abi.Host) (*Request, error) {
	r := &Request{host: host, answers: map[string][]byte{}, audit: map[string]string{}}
	for _, field := range []struct {
		pointer string
		into    any
	}{
		{"/operation", &r.Operation}, {"/kind", &r.Kind}, {"/resource", &r.Resource},
		{"/subResource", &r.SubResource}, {"/namespace", &r.Namespace}, {"/name", &r.Name},
		{"/userInfo", &r.UserInfo}, {"/dryRun", &r.DryRun},
	} {
		if err := r.Get(field.pointer, field.into); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Get decodes what is at a JSON pointer into the AdmissionRequest, such as /options. If nothing is
// there, it leaves into as it is.
func (r *Request) Get(pointer string, into any) error {
	return decode(pointer, r.host.Request(pointer), into)
}

// OldObject decodes the object as it is stored. On CREATE it leaves into as it is.
func (r *Request) OldObject(into any) error { return r.Get("/oldObject", into) }

// Warn shows warnings to whoever sent the request, whether it is allowed or denied.
func (r *Request) Warn(messages ...string) { r.warnings = append(r.warnings, messages...) }

// Audit adds an annotation to the request's entry in the cluster's audit log.
func (r *Request) Audit(key, value string) { r.audit[key] = value }

// Logf writes a line to the host's log.
func (r *Request) Logf(level Level, format string, args ...any) {
	r.host.Log(int(level), fmt.Sprintf(format, args...))
}

// Lookup reads from the cluster or a registry, within the plugin's grants.
func (r *Request) Lookup() Lookup { return Lookup{r} }

// subject is the pointer to the object under review.
func (r *Request) subject() string {
	if r.Operation == Delete {
		return "/oldObject"
	}
	return "/object"
}
