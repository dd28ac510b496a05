// Package wadmittest runs a plugin natively, under go test.
//
// This is the plugin alone. To see it behind the host's guard and grants, use wadmit test.
//
//	outcome := wadmittest.Run(t, admit, wadmittest.Case{Object: pod, Settings: Settings{Team: "web"}})
//	if outcome.Object.Labels["team"] != "web" { … }
package wadmittest

import (
	"cmp"
	"encoding/json"
	"errors"
	"testing"

	"wadmit.dev/wadmit"
	"wadmit.dev/wadmit/internal/text"
)

// Case is a request and the world around it. Wherever a field takes any value, a string or a
// []byte is JSON, and anything else is encoded by encoding/json.
type Case struct {
	// Object alone makes a CREATE, OldObject alone a DELETE, and both an UPDATE.
	Object, OldObject any
	Settings          any
	// Request sets other fields of the AdmissionRequest, as in `{"dryRun": true}`.
	Request any
	// Cluster holds the objects that lookups find. Each needs its apiVersion and kind.
	Cluster []any
	// Images holds what registries say, by reference.
	Images map[string]wadmit.Image
	// Misses fails every lookup of a resource, or of a registry's host.
	Misses map[string]wadmit.Miss
}

// Outcome is what a plugin did.
type Outcome[T any] struct {
	Allowed bool
	// Denial is nil unless the request was denied.
	Denial *wadmit.Denial
	// Error is the plugin's failure, if it had one.
	Error string
	// Object is the object with the patch applied, and JSON is all of that, known to T or not.
	Object T
	JSON   string
	// Patch is the JSON Patch, and is empty if nothing changed.
	Patch    string
	Warnings []string
	Audit    map[string]string
	Logs     []string
	// Lookups holds the JSON of each query that reached the host.
	Lookups []string
}

// Run is [RunOnce]. It then feeds the plugin its own output, as Kubernetes may, and fails the test
// if that is refused or changed again.
func Run[T, S any](t testing.TB, admit wadmit.Func[T, S], c Case) Outcome[T] {
	t.Helper()
	outcome := RunOnce(t, admit, c)
	if outcome.Patch != "" {
		c.Object = outcome.JSON
		if again := RunOnce(t, admit, c); !again.Allowed || again.Patch != "" {
			denial := cmp.Or(again.Denial, new(wadmit.Denial))
			t.Fatalf("not idempotent: on its own output the plugin gave %s", again.Patch+again.Error+denial.Message)
		}
	}
	return outcome
}

// RunOnce runs the plugin on a case. It fails the test if the settings are refused.
func RunOnce[T, S any](t testing.TB, admit wadmit.Func[T, S], c Case) Outcome[T] {
	t.Helper()
	run, loaded := admit.Configure(settings(c.Settings))
	if run == nil {
		t.Fatalf("the settings are refused: %s", loaded.Error)
	}
	host := &host{Case: c, request: c.request()}
	answer := run(host)
	outcome := Outcome[T]{
		Allowed: answer.Allowed, Error: answer.Error, Warnings: answer.Warnings, Audit: answer.AuditAnnotations,
		Logs: host.logs, Lookups: host.queries,
	}
	if !answer.Allowed && answer.Error == "" {
		outcome.Denial = &wadmit.Denial{Message: answer.Message, Code: cmp.Or(answer.Code, 403)}
	}
	object := generic(c.Object)
	for _, operation := range answer.Patch {
		object = apply(object, operation)
	}
	if answer.Patch != nil {
		outcome.Patch = string(encode(answer.Patch))
	}
	outcome.JSON = string(encode(object))
	if err := json.Unmarshal([]byte(outcome.JSON), &outcome.Object); err != nil && answer.Allowed {
		t.Fatalf("the patched object cannot be decoded: %v", err)
	}
	return outcome
}

// Load gives the error with which the plugin refuses these settings, or nil.
func Load[T, S any](admit wadmit.Func[T, S], value any) error {
	if run, loaded := admit.Configure(settings(value)); run == nil {
		return errors.New(loaded.Error)
	}
	return nil
}

func settings(value any) []byte {
	if value == nil {
		return []byte("{}")
	}
	return []byte(encode(value))
}

func (c Case) request() map[string]any {
	operation, subject := wadmit.Update, c.Object
	if c.OldObject == nil {
		operation = wadmit.Create
	} else if c.Object == nil {
		operation, subject = wadmit.Delete, c.OldObject
	}
	object := parse(subject)
	group, version := object.groupVersion()
	request := map[string]any{
		"operation": operation, "object": encode(c.Object), "oldObject": encode(c.OldObject),
		"kind":     map[string]any{"group": group, "version": version, "kind": object.Kind},
		"resource": map[string]any{"group": group, "version": version, "resource": plural(object.Kind)},
		"name":     object.Metadata.Name, "namespace": object.Metadata.Namespace,
		"userInfo": wadmit.UserInfo{Username: "test", Groups: []string{"system:authenticated"}},
	}
	for key, value := range encode(c.Request).Members() {
		request[key] = value
	}
	return request
}

type host struct {
	Case
	request       map[string]any
	logs, queries []string
}

func (h *host) Request(pointer string) []byte {
	if found := matches(encode(h.request), segments(pointer)); len(found) > 0 {
		return []byte(found[0])
	}
	return nil
}

func (h *host) Log(_ int, line string) { h.logs = append(h.logs, line) }

func (h *host) Lookup(query []byte) []byte {
	h.queries = append(h.queries, string(query))
	found, miss := h.find(text.JSON(query))
	if miss != nil {
		return []byte(encode(miss))
	}
	return []byte(encode(map[string]any{"found": found}))
}
