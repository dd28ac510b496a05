package wadmit_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"wadmit.dev/wadmit"
	"wadmit.dev/wadmit/wadmittest"
)

func ownedBy(kind, name, uid string) string {
	return fmt.Sprintf(`"ownerReferences": [{"name": "other"}, {"apiVersion": "batch/v1", "kind": %q, "name": %q, "uid": %q, "controller": true}]`, kind, name, uid)
}

var world = wadmittest.Case{
	Object: `{"kind": "Pod", "metadata": {"namespace": "a", ` + ownedBy("Job", "j", "1") + `}}`,
	Cluster: []any{
		`{"kind": "Node", "metadata": {"name": "n2", "labels": {"pool": "gpu", "kubernetes.io/os": "linux", "kubernetes.io/arch": "arm64"}}}`,
		`{"kind": "Node", "metadata": {"name": "n1"}, "spec": {"unschedulable": true}, "status": {"nodeInfo": {"operatingSystem": "linux", "architecture": "amd64"}}}`,
		`{"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j", "namespace": "a", "uid": "1", ` + ownedBy("CronJob", "c", "2") + `}}`,
		`{"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "c", "namespace": "a", "uid": "3"}}`,
		`{"kind": "Service", "metadata": {"name": "s", "namespace": "b"}, "spec": {"ports": [{"port": 443, "name": "tls"}]}}`,
	},
	Images: map[string]wadmit.Image{"m.io/app:1": {Digest: "sha256:1", Platforms: []string{"linux/arm64"}, Config: []byte(`{}`)}},
	Misses: map[string]wadmit.Miss{"secrets": wadmit.ErrNotGranted, "down.io": wadmit.ErrUnavailable},
}

// asking gives the queries that reached the host.
func asking(t *testing.T, ask func(wadmit.Lookup)) []string {
	admit := func(r *wadmit.Request, _ *struct{}, _ *wadmit.NoSettings) error { ask(r.Lookup()); return nil }
	return wadmittest.Run(t, admit, world).Lookups
}

func TestAListHoldsWhatItsQuerySelects(t *testing.T) {
	expressions := map[string]any{"matchExpressions": []any{map[string]any{"key": "pool", "operator": "DoesNotExist"}}}
	for _, c := range []struct {
		query wadmit.Query
		names string
	}{
		{wadmit.Query{Resource: "nodes"}, "[{{n1}} {{n2}}]"},
		{wadmit.Query{Resource: "nodes", Selector: map[string]string(nil)}, "[{{n1}} {{n2}}]"},
		{wadmit.Query{Resource: "nodes", Selector: map[string]string{"pool": "gpu"}}, "[{{n2}}]"},
		{wadmit.Query{Resource: "nodes", Selector: "pool in (cpu, gpu), kubernetes.io/os, !old"}, "[{{n2}}]"},
		{wadmit.Query{Resource: "nodes", Selector: "pool!=gpu"}, "[{{n1}}]"},
		{wadmit.Query{Resource: "nodes", Selector: expressions}, "[{{n1}}]"},
		{wadmit.Query{Resource: "nodes", FieldSelector: "spec.unschedulable=false"}, "[{{n2}}]"},
		{wadmit.Query{APIVersion: "batch/v1", Kind: "Job"}, "[{{j}}]"},
		{wadmit.Query{Resource: "jobs.batch", Namespace: "b"}, "[]"},
		{wadmit.Query{Resource: "services", Where: map[string]any{"/spec/ports/*/port": []int{80, 443}}}, "[{{s}}]"},
		{wadmit.Query{Resource: "services", Where: map[string]any{"/spec/ports/*/port": []string{"443"}}}, "[]"},
		{wadmit.Query{Resource: "services", Where: map[string]any{"/spec/ports/*/port": []int(nil)}}, "[]"},
	} {
		asking(t, func(lookup wadmit.Lookup) {
			var found []struct{ Metadata struct{ Name string } }
			equal(t, lookup.List(c.query, &found), nil)
			equal(t, fmt.Sprint(found), c.names)
		})
	}
}

func TestEachKindOfLookupIsAskedOnceAsTheABISpellsIt(t *testing.T) {
	queries := asking(t, func(lookup wadmit.Lookup) {
		var found json.RawMessage
		equal(t, errors.Join(lookup.Node("n1", &found), lookup.Node("n1", &found)), nil)
		equal(t, lookup.One(wadmit.Query{Resource: "services", Namespace: "b", Fields: []string{"/spec/ports/*/port"}}, "s", &found), nil)
		equal(t, string(found), `{"kind":"Service","metadata":{"name":"s","namespace":"b"},"spec":{"ports":[{"port":443}]}}`)
		equal(t, lookup.List(wadmit.Query{Resource: "services", Fields: []string{}}, &found), nil)
		equal(t, string(found), `[{"kind":"Service","metadata":{"name":"s","namespace":"b"}}]`)
		equal(t, fmt.Sprint(lookup.Platforms(nil)), "[linux/amd64 linux/arm64] <nil>")
		equal(t, fmt.Sprint(lookup.Image("m.io/app:1")), "{sha256:1 [linux/arm64] [] []} <nil>")
		image, err := lookup.Manifest("m.io/app:1")
		equal(t, []any{string(image.Config), err}, []any{"{}", nil})
	})
	equal(t, queries, []string{
		`{"resource":"nodes","name":"n1"}`,
		`{"resource":"services","namespace":"b","fields":["/spec/ports/*/port"],"name":"s"}`,
		`{"resource":"services","selector":"","fields":[]}`,
		`{"platforms":""}`,
		`{"image":"m.io/app:1"}`,
		`{"image":"m.io/app:1","manifest":true}`,
	})
}

func TestALookupWithoutAResultSaysWhy(t *testing.T) {
	asking(t, func(lookup wadmit.Lookup) {
		var found any
		_, down := lookup.Image("down.io/app")
		for err, want := range map[error]wadmit.Miss{
			lookup.Node("gone", &found):                                            wadmit.ErrNotFound,
			lookup.Get("secrets", "a", "s", &found):                                wadmit.ErrNotGranted,
			lookup.List(wadmit.Query{Resource: "nodes", Selector: "a in"}, &found): wadmit.ErrNotGranted,
			down: wadmit.ErrUnavailable,
		} {
			if !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
	})
}

func TestAncestorsAreLookedUpOnlyAsFarAsTheyAreRead(t *testing.T) {
	var chain []string
	asking(t, func(lookup wadmit.Lookup) {
		for owner, err := range lookup.Ancestors() {
			chain = append(chain, fmt.Sprint(owner.Kind, " ", err))
		}
	})
	equal(t, chain, []string{"Job <nil>", "CronJob <nil>", " notFound: CronJob c has been replaced"})
	equal(t, len(asking(t, func(lookup wadmit.Lookup) {
		for range lookup.Ancestors() {
			break
		}
	})), 0)
}
