package wadmittest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"wadmit.dev/wadmit"
	"wadmit.dev/wadmit/internal/text"
)

// object is what lookups go by.
type object struct {
	APIVersion, Kind string
	Metadata         struct {
		Name, Namespace string
		Labels          map[string]string
	}
	json text.JSON
}

func parse(value any) object {
	parsed := object{json: encode(value)}
	_ = json.Unmarshal([]byte(parsed.json), &parsed) // A test may be about an object that is malformed.
	return parsed
}

func (o object) groupVersion() (group, version string) {
	if group, version, ok := strings.Cut(o.APIVersion, "/"); ok {
		return group, version
	}
	return "", cmp.Or(o.APIVersion, "v1")
}

func (o object) resource() string {
	group, _ := o.groupVersion()
	return strings.TrimSuffix(plural(o.Kind)+"."+group, ".")
}

func (o object) platform() string {
	labels, info := o.Metadata.Labels, o.json.Get("status").Get("nodeInfo")
	return cmp.Or(labels["kubernetes.io/os"], info.Get("operatingSystem").Unquoted()) + "/" +
		cmp.Or(labels["kubernetes.io/arch"], info.Get("architecture").Unquoted())
}

func plural(kind string) string {
	kind = strings.ToLower(kind)
	endsIn := func(ends ...string) bool {
		return slices.ContainsFunc(ends, func(end string) bool { return strings.HasSuffix(kind, end) })
	}
	switch {
	case kind == "endpoints", kind == "":
		return kind
	case endsIn("y") && !endsIn("ay", "ey", "oy", "uy"):
		return kind[:len(kind)-1] + "ies"
	case endsIn("s", "x", "ch", "sh"):
		return kind + "es"
	}
	return kind + "s"
}

type miss struct {
	Error   wadmit.Miss `json:"error"`
	Message string      `json:"message"`
}

// find answers a query as the host would under a grant of everything.
func (c Case) find(query text.JSON) (any, *miss) {
	reference, platforms := query.Get("image").Unquoted(), query.Get("platforms")
	source := cmp.Or(query.Get("resource").Unquoted(), parse(query).resource(), "nodes")
	if query.Get("image") != "" {
		source, _, _ = strings.Cut(reference, "/")
	}
	noResult := &miss{cmp.Or(c.Misses[source], wadmit.ErrNotFound), "no result for " + string(query)}
	if c.Misses[source] != "" {
		return nil, noResult
	}
	if query.Get("image") != "" {
		image, ok := c.Images[reference]
		if !ok {
			return nil, noResult
		}
		if query.Get("manifest") != "true" {
			image.Manifest, image.Config = nil, nil
		}
		return image, nil
	}
	selected, err := c.selected(source, query)
	if err != nil {
		return nil, &miss{wadmit.ErrNotGranted, err.Error()}
	}
	found := []text.JSON{}
	for _, object := range selected {
		if platform := object.platform(); platforms == "" {
			found = append(found, withFields(object.json, query.Get("fields")))
		} else if !strings.HasPrefix(platform, "/") && !strings.HasSuffix(platform, "/") {
			found = append(found, text.Quote(platform))
		}
	}
	switch {
	case platforms != "":
		return slices.Compact(slices.Sorted(slices.Values(found))), nil
	case query.Get("name") == "":
		return found, nil
	case len(found) == 0:
		return nil, noResult
	}
	return found[0], nil
}

func (c Case) selected(resource string, query text.JSON) (selected []object, err error) {
	conditions, err := conditionsOf(query)
	if err != nil {
		return nil, err
	}
	namespace, name := query.Get("namespace").Unquoted(), query.Get("name")
	for index, value := range c.Cluster {
		object := parse(value)
		if object.Kind == "" {
			panic(fmt.Sprintf("wadmittest: Cluster[%d] has no kind; set its TypeMeta", index))
		}
		if object.resource() == resource &&
			(namespace == "" || object.Metadata.Namespace == "" || namespace == object.Metadata.Namespace) &&
			(name == "" || name.Unquoted() == object.Metadata.Name) &&
			!slices.ContainsFunc(conditions, func(holds condition) bool { return !holds(object) }) {
			selected = append(selected, object)
		}
	}
	slices.SortFunc(selected, func(a, b object) int {
		return cmp.Or(cmp.Compare(a.Metadata.Namespace, b.Metadata.Namespace), cmp.Compare(a.Metadata.Name, b.Metadata.Name))
	})
	return selected, nil
}

func withFields(object, pointers text.JSON) text.JSON {
	if pointers == "" {
		return object
	}
	paths := [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}}
	for _, pointer := range pointers.Items() {
		paths = append(paths, segments(pointer.Unquoted()))
	}
	return cut(object, paths)
}
