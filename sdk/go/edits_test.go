package wadmit_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"wadmit.dev/wadmit"
	"wadmit.dev/wadmit/wadmittest"
)

type Container struct {
	Name      string   `json:"name"`
	Image     string   `json:"image,omitempty"`
	Args      []string `json:"args,omitempty"`
	Resources struct {
		Limits map[string]string `json:"limits,omitempty"`
	} `json:"resources,omitempty"`
	Probe *struct{} `json:"probe,omitempty"`
}

type Rule struct {
	Verb string `json:"verb"`
}

type Shared struct {
	Paused bool `json:"paused,omitempty"`
}

type Object struct {
	Metadata struct {
		Labels  map[string]string `json:"labels,omitempty"`
		Created *time.Time        `json:"created"`
	} `json:"metadata"`
	Spec struct {
		Shared     `json:",inline"`
		Replicas   int         `json:"replicas"`
		Priority   int         `json:"priority,omitempty"`
		Node       string      `json:"node,omitempty"`
		Limit      *int        `json:"limit,omitempty"`
		Containers []Container `json:"containers"`
		Rules      []Rule      `json:"rules,omitempty"`
		Extra      any         `json:"extra,omitempty"`
		Untagged   string
	} `json:"spec"`
}

func edited(t *testing.T, stored string, edit func(*Object)) wadmittest.Outcome[Object] {
	t.Helper()
	admit := func(_ *wadmit.Request, object *Object, _ *wadmit.NoSettings) error { edit(object); return nil }
	return wadmittest.RunOnce(t, admit, wadmittest.Case{Object: stored})
}

func equal[V any](t *testing.T, got, want V) {
	t.Helper()
	if fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestOnlyWhatWasChangedIsPatched(t *testing.T) {
	const two = `{"spec": {"containers": [{"name": "a", "new": 1}, {"name": "b", "image": "i", "new": 2}]}}`
	for name, c := range map[string]struct {
		stored string
		edit   func(*Object)
		patch  string
	}{
		"nothing, whatever the type adds, drops or respells": {
			`{"new": 1, "metadata": {"labels": {}, "created": "2026-01-01T00:00:00.000Z"}, "spec": {"priority": 0, "paused": false, "node": "\u0061"}}`,
			func(*Object) {}, ``},
		"a missing parent, without the zeroes around the value": {`{}`,
			func(o *Object) { o.Spec.Node = "n" }, `{"op":"add","path":"/spec","value":{"node":"n"}}`},
		"a null parent": {`{"metadata": {"labels": null}}`,
			func(o *Object) { o.Metadata.Labels = map[string]string{"a": ""} },
			`{"op":"replace","path":"/metadata/labels","value":{"a":""}}`},
		"a key that must be escaped": {`{"metadata": {"labels": {}}}`,
			func(o *Object) { o.Metadata.Labels["a/b~\""] = "c" }, `{"op":"add","path":"/metadata/labels/a~1b~0\"","value":"c"}`},
		"zeroes that the type leaves out": {`{"spec": {"paused": true, "priority": 5, "node": "n"}}`,
			func(o *Object) { o.Spec.Paused, o.Spec.Priority, o.Spec.Node = false, 0, "" },
			`{"op":"replace","path":"/spec/node","value":""},{"op":"replace","path":"/spec/paused","value":false},{"op":"replace","path":"/spec/priority","value":0}`},
		"a pointer to zero": {`{"spec": {}}`,
			func(o *Object) { o.Spec.Limit = new(int) }, `{"op":"add","path":"/spec/limit","value":0}`},
		"a pointer set to nil": {`{"spec": {"limit": 0}}`,
			func(o *Object) { o.Spec.Limit = nil }, `{"op":"remove","path":"/spec/limit"}`},
		"a map's last key": {`{"metadata": {"labels": {"a": "b"}}}`,
			func(o *Object) { delete(o.Metadata.Labels, "a") }, `{"op":"remove","path":"/metadata/labels/a"}`},
		"a new item, without its unset structs": {two,
			func(o *Object) {
				o.Spec.Containers = slices.Insert(o.Spec.Containers, 1, Container{Name: "c", Args: []string{"x"}, Probe: &struct{}{}})
			}, `{"op":"add","path":"/spec/containers/1","value":{"name":"c","args":["x"],"probe":{}}}`},
		"items moved and edited": {two,
			func(o *Object) { slices.Reverse(o.Spec.Containers); o.Spec.Containers[0].Image = "j" },
			`{"op":"move","path":"/spec/containers/0","from":"/spec/containers/1"},{"op":"replace","path":"/spec/containers/0/image","value":"j"}`},
		"an item renamed": {two,
			func(o *Object) { o.Spec.Containers[1].Name = "c" }, `{"op":"replace","path":"/spec/containers/1/name","value":"c"}`},
		"an item exchanged for another": {two,
			func(o *Object) { o.Spec.Containers[1] = Container{Name: "c", Image: "j"} },
			`{"op":"remove","path":"/spec/containers/1"},{"op":"add","path":"/spec/containers/1","value":{"name":"c","image":"j"}}`},
		"all items taken out": {two,
			func(o *Object) { o.Spec.Containers = nil },
			`{"op":"remove","path":"/spec/containers/1"},{"op":"remove","path":"/spec/containers/0"}`},
		"an item without a name, in place": {`{"spec": {"rules": [{"verb": "a", "new": 1}]}}`,
			func(o *Object) { o.Spec.Rules[0].Verb = "b" }, `{"op":"replace","path":"/spec/rules/0/verb","value":"b"}`},
		"a plain list, with integers that a float64 rounds": {`{"spec": {"extra": [9007199254740992, 9007199254740993]}}`,
			func(o *Object) { o.Spec.Extra = append(o.Spec.Extra.([]any), 1) },
			`{"op":"replace","path":"/spec/extra","value":[9007199254740992,9007199254740993,1]}`},
		"a field without a tag that is stored under its own name": {`{"spec": {"Untagged": "a"}}`,
			func(o *Object) { o.Spec.Untagged = "b" }, `{"op":"replace","path":"/spec/Untagged","value":"b"}`},
	} {
		t.Run(name, func(t *testing.T) {
			outcome := edited(t, c.stored, c.edit)
			equal(t, outcome.Error, "")
			equal(t, strings.TrimSuffix(strings.TrimPrefix(outcome.Patch, "["), "]"), c.patch)
		})
	}
}

func TestAnEditThatCouldGoAstrayIsAFailure(t *testing.T) {
	for _, stored := range []string{`{}`, `{"spec": {"untagged": "a"}}`} {
		outcome := edited(t, stored, func(o *Object) { o.Spec.Untagged = "b" })
		equal(t, strings.HasSuffix(outcome.Error, "give the field Untagged a json tag"), true)
	}
	dropFirst := func(o *Object) { o.Spec.Rules = o.Spec.Rules[1:] }
	twins := edited(t, `{"spec": {"rules": [{"verb": "a", "new": 1}, {"verb": "a", "new": 2}]}}`, dropFirst)
	equal(t, strings.HasPrefix(twins.Error, "cannot tell which items of /spec/rules were edited"), true)
	equal(t, edited(t, `{"spec": {"rules": [{"verb": "a"}, {"verb": "a"}]}}`, dropFirst).JSON, `{"spec":{"rules":[{"verb":"a"}]}}`)
}

func TestRandomEditsKeepEachItemsUnknownFields(t *testing.T) {
	type whole struct {
		Spec struct{ Containers []struct{ Name, Mark string } }
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var items []string
		for index := range random.IntN(6) {
			items = append(items, fmt.Sprintf(`{"name": "c%d", "image": "i%d", "mark": "c%d"}`, index, index, index))
		}
		var want []Container
		outcome := edited(t, `{"spec": {"containers": [`+strings.Join(items, ",")+`]}}`, func(o *Object) {
			want = slices.DeleteFunc(o.Spec.Containers, func(Container) bool { return random.IntN(4) == 0 })
			for index := range random.IntN(3) {
				want = append(want, Container{Name: fmt.Sprint("new", index), Image: "new"})
			}
			random.Shuffle(len(want), func(i, j int) { want[i], want[j] = want[j], want[i] })
			for index := range random.IntN(len(want) + 1) {
				want[index].Image += "x"
			}
			o.Spec.Containers = want
		})
		equal(t, fmt.Sprint(outcome.Error, outcome.Object.Spec.Containers), fmt.Sprint("", want))
		var patched whole
		equal(t, json.Unmarshal([]byte(outcome.JSON), &patched), nil)
		for _, it := range patched.Spec.Containers {
			if it.Mark != it.Name && (it.Mark != "" || !strings.HasPrefix(it.Name, "new")) {
				t.Fatalf("%s has the unknown field of %q after %s", it.Name, it.Mark, outcome.Patch)
			}
		}
	}
}
