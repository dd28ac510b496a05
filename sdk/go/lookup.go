package wadmit

import (
	"encoding/json"
	"fmt"
	"iter"

	"wadmit.dev/wadmit/internal/text"
)

// Miss is why a lookup has no result. Test for one with [errors.Is].
type Miss string

const (
	// ErrNotFound means that there is no such object or image.
	ErrNotFound Miss = "notFound"
	// ErrNotGranted means that the config does not grant it, or that the query is malformed.
	ErrNotGranted Miss = "notGranted"
	// ErrUnavailable means that the API server or registry cannot be asked just now.
	ErrUnavailable Miss = "unavailable"
	// ErrTooLarge means that the query or its answer is over the host's limit.
	ErrTooLarge Miss = "tooLarge"
)

func (m Miss) Error() string { return string(m) }

// Lookup puts read-only questions to the host. Each needs a grant in the plugin's config, and is
// asked only once in a request however often it is repeated.
//
// A selector is a string such as "a=b,c in (d)", a map of labels or a LabelSelector. One that is
// empty or nil selects everything.
type Lookup struct{ request *Request }

// Query selects objects of one resource. An object must meet every condition.
type Query struct {
	// Resource is spelled as in the grant: configmaps, rayjobs.ray.io.
	Resource string `json:"resource,omitempty"`
	// APIVersion and Kind may stand in for Resource.
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	// Namespace may be empty, for a list of all that are granted.
	Namespace string `json:"namespace,omitempty"`
	// Selector selects by labels.
	Selector any `json:"selector,omitempty"`
	// FieldSelector selects by fields that are not in a list, as in "spec.suspend=true".
	FieldSelector string `json:"fieldSelector,omitempty"`
	// Where maps JSON pointers, in which * is any key or item, to slices of strings, numbers or
	// booleans. An object must have one of those values at each pointer.
	Where map[string]any `json:"where,omitempty"`
	// Fields, unless it is nil, cuts each object down to these pointers, its kind, name and namespace.
	Fields []string `json:"fields,omitzero"`
}

// Image is what a registry says of an image.
type Image struct {
	Digest string `json:"digest"`
	// Platforms are each os/arch, with any variant.
	Platforms []string `json:"platforms"`
	// Manifest is set only by [Lookup.Manifest], as is Config for a single image.
	Manifest json.RawMessage `json:"manifest,omitempty"`
	Config   json.RawMessage `json:"config,omitempty"`
}

// Owner is a reference to an object's owner. Its UID may be empty.
type Owner struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
}

// Get decodes one object. The namespace is empty for a cluster-scoped one.
func (l Lookup) Get(resource, namespace, name string, into any) error {
	return l.One(Query{Resource: resource, Namespace: namespace}, name, into)
}

// Node decodes a node. The host keeps only some of its fields, unless the grant lists others.
func (l Lookup) Node(name string, into any) error { return l.Get("nodes", "", name, into) }

// One decodes the object with this name. The query may have a namespace and fields, but no conditions.
func (l Lookup) One(query Query, name string, into any) error {
	return l.ask(struct {
		Query
		Name string `json:"name"`
	}{query, name}, into)
}

// List decodes the objects that match into a slice, in order of namespace and name.
func (l Lookup) List(query Query, into any) error {
	query.Selector = orEmpty(query.Selector, `""`)
	where := map[string]any{}
	for pointer, values := range query.Where {
		where[pointer] = orEmpty(values, "[]")
	}
	query.Where = where
	return l.ask(query, into)
}

// Platforms gives the distinct os/arch of the nodes that match, sorted. It is far cheaper than
// listing the nodes.
func (l Lookup) Platforms(selector any) (platforms []string, err error) {
	err = l.ask(map[string]any{"platforms": orEmpty(selector, `""`)}, &platforms)
	return platforms, err
}

// Image gives an image's digest and platforms, from a registry in the plugin's registries.
func (l Lookup) Image(reference string) (image Image, err error) {
	err = l.ask(map[string]any{"image": reference}, &image)
	return image, err
}

// Manifest gives what [Lookup.Image] does, with the raw manifest and config.
func (l Lookup) Manifest(reference string) (image Image, err error) {
	err = l.ask(map[string]any{"image": reference, "manifest": true}, &image)
	return image, err
}

// Owner decodes the object that a reference names, in the request's namespace. One with the same
// name but another uid is not found.
func (l Lookup) Owner(owner Owner, into any) error {
	var found json.RawMessage
	query := Query{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: l.request.Namespace}
	if err := l.One(query, owner.Name, &found); err != nil {
		return err
	}
	if uid := text.JSON(found).Get("metadata").Get("uid").Unquoted(); uid != "" && owner.UID != "" && uid != owner.UID {
		return fmt.Errorf("%w: %s %s has been replaced", ErrNotFound, owner.Kind, owner.Name)
	}
	return decode("the owner", found, into)
}

// Ancestors gives the object's controller, that one's controller and so on. The first needs no
// lookup, and each later one is looked up only when it is asked for. An error ends the chain.
func (l Lookup) Ancestors() iter.Seq2[Owner, error] {
	// Owner references can form a cycle, and no real chain is this long.
	const hops = 10
	return func(yield func(Owner, error) bool) {
		var owned owned
		err := l.request.Get(l.request.subject()+"/metadata", &owned.Metadata)
		for hop := 1; err == nil; hop++ {
			owner, ok := owned.takeController()
			if !ok || !yield(owner, nil) || hop == hops {
				return
			}
			err = l.Owner(owner, &owned)
		}
		yield(Owner{}, err)
	}
}

type owned struct {
	Metadata struct {
		OwnerReferences []struct {
			Owner
			Controller bool
		}
	}
}

func (o *owned) takeController() (Owner, bool) {
	references := o.Metadata.OwnerReferences
	*o = owned{}
	for _, reference := range references {
		if reference.Controller {
			return reference.Owner, true
		}
	}
	return Owner{}, false
}

// orEmpty puts empty in the place of any kind of nil.
func orEmpty(value any, empty text.JSON) any {
	if encoded, _ := json.Marshal(value); string(encoded) == "null" {
		return empty
	}
	return value
}

func (l Lookup) ask(query, into any) error {
	encoded, err := json.Marshal(query)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNotGranted, err)
	}
	answers := l.request.answers
	if answers[string(encoded)] == nil {
		answers[string(encoded)] = l.request.host.Lookup(encoded)
	}
	answer := text.JSON(answers[string(encoded)])
	if found := answer.Get("found"); found != "" {
		return decode("what was found", []byte(found), into)
	}
	return fmt.Errorf("%w: %s", Miss(answer.Get("error").Unquoted()), answer.Get("message").Unquoted())
}
