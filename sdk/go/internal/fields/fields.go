// Package fields tells which part of a Go type encoding/json uses for a part of a document.
package fields

import (
	"encoding"
	"encoding/json"
	"reflect"
	"strings"
)

// Place is what holds a value. Its Type is nil where that cannot be known.
type Place struct {
	Type reflect.Type
	// Name is that of a struct's field, and empty for any other place.
	Name string
	// Tagged is true for a field whose tag gives its key.
	Tagged bool
	// Optional is true for a field that is tagged omitempty or omitzero.
	Optional bool
}

var codecs = []reflect.Type{
	reflect.TypeFor[json.Marshaler](), reflect.TypeFor[json.Unmarshaler](),
	reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[encoding.TextUnmarshaler](),
}

// Kind is the kind of value behind any pointers. It is Invalid for a type that has its own encoding.
func (p Place) Kind() reflect.Kind {
	if p.Type == nil {
		return reflect.Invalid
	}
	for _, codec := range codecs {
		if reflect.PointerTo(pointee(p.Type)).Implements(codec) {
			return reflect.Invalid
		}
	}
	return pointee(p.Type).Kind()
}

// Item is the place of a list's items.
func (p Place) Item() Place {
	if kind := p.Kind(); kind == reflect.Slice || kind == reflect.Array {
		return Place{Type: pointee(p.Type).Elem()}
	}
	return Place{}
}

// Member is the place of a key's value. Only a field without a tag is found in another case.
func (p Place) Member(key string) (member Place) {
	switch p.Kind() {
	case reflect.Map:
		member.Type = pointee(p.Type).Elem()
	case reflect.Struct:
		member = field(pointee(p.Type), key)
	}
	return member
}

// field searches breadth first, since a struct's own field hides that of one that it embeds.
func field(outer reflect.Type, key string) Place {
	queue, seen := []reflect.Type{outer}, map[reflect.Type]bool{outer: true}
	for ; len(queue) > 0; queue = queue[1:] {
		for index := range queue[0].NumField() {
			field := queue[0].Field(index)
			name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			if inner := pointee(field.Type); name == "" && field.Anonymous && inner.Kind() == reflect.Struct {
				if !seen[inner] {
					queue, seen[inner] = append(queue, inner), true
				}
			} else if name == key || name == "" && field.IsExported() && strings.EqualFold(field.Name, key) {
				return Place{field.Type, field.Name, name != "", strings.Contains(options, "omit")}
			}
		}
	}
	return Place{}
}

func pointee(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}
