// Package patch carries the difference between two encodings of a value over to the stored object.
//
// It compares what a type wrote before the author's change with what it wrote after. Whatever the
// type drops, adds or respells is the same in both, so it never becomes an operation.
package patch

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"wadmit.dev/wadmit/internal/abi"
	"wadmit.dev/wadmit/internal/fields"
	"wadmit.dev/wadmit/internal/text"
)

// Make gives the operations on stored, which was decoded as t, that turn before into after.
func Make(t reflect.Type, stored, before, after text.JSON) ([]abi.Operation, error) {
	var p patch
	err := p.compare("", change{fields.Place{Type: t}, stored, before, after})
	return p, err
}

type patch []abi.Operation

// change is one place, with what the object holds there and what was written for it.
type change struct {
	fields.Place
	stored, before, after text.JSON
}

var escaper = strings.NewReplacer("~", "~0", "/", "~1")

func (p *patch) compare(path string, c change) error {
	if c.before == c.after || c.before.IsNull() && c.after.IsNull() {
		return nil
	}
	if c.Name != "" && !c.Tagged && c.stored == "" {
		return fmt.Errorf("cannot write %s: give the field %s a json tag", path, c.Name)
	}
	if c.after.IsNull() && !c.stored.IsNull() {
		c.after = omitted(c.Place)
	}
	switch {
	case c.after.IsNull():
		if !c.stored.IsNull() {
			*p = append(*p, abi.Operation{Op: "remove", Path: path})
		}
	case c.after.IsMap() && c.stored.IsMap():
		return p.compareMembers(path, c)
	case c.after.IsList() && c.stored.IsList():
		return p.compareItems(path, c)
	case !text.Same(c.before, c.after) && !text.Same(c.stored, c.after):
		return p.write(path, c)
	}
	return nil
}

// omitted gives the zero that a struct's field holds if nothing is written for it. It gives no
// value for a pointer or a map's key, which the author can only have taken out.
func omitted(place fields.Place) text.JSON {
	if place.Name == "" || place.Type.Kind() == reflect.Pointer {
		return ""
	}
	switch kind := place.Kind(); {
	case kind == reflect.Bool:
		return "false"
	case kind >= reflect.Int && kind <= reflect.Float64:
		return "0"
	case kind == reflect.String, kind == reflect.Slice && place.Item().Kind() == reflect.Uint8:
		return `""`
	case kind == reflect.Slice:
		return "[]"
	case kind == reflect.Map, kind == reflect.Struct:
		return "{}"
	}
	return ""
}

func (p *patch) write(path string, c change) error {
	value, err := newValue(path, c.Place, c.before, c.after)
	op := "replace"
	if c.stored == "" {
		op = "add"
	}
	*p = append(*p, abi.Operation{Op: op, Path: path, Value: value})
	return err
}

func (p *patch) compareMembers(path string, c change) error {
	before, after := maps.Collect(c.before.Members()), maps.Collect(c.after.Members())
	var keys []string
	for key, value := range after {
		if before[key] != value {
			keys = append(keys, key)
		}
	}
	for key := range before {
		if after[key] == "" {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	stored := maps.Collect(c.stored.Members())
	for _, key := range keys {
		member := change{c.Member(key), stored[key], before[key], after[key]}
		if err := p.compare(path+"/"+escaper.Replace(key), member); err != nil {
			return err
		}
	}
	return nil
}

func (p *patch) compareItems(path string, c change) error {
	stored, before, after := c.stored.Items(), c.before.Items(), c.after.Items()
	if len(before) == 0 && len(after) == 0 {
		return nil
	}
	if arePlain(stored) && arePlain(after) {
		// To the host's guard such a list is one value, and it refuses a removal inside it.
		list := text.Join(respelled(stored, before, after))
		*p = append(*p, abi.Operation{Op: "replace", Path: path, Value: list})
		return nil
	}
	sources, origins, ok := follow(stored, before, after)
	if !ok {
		return fmt.Errorf("cannot tell which items of %s were edited: give their type the field that names them", path)
	}
	at := func(index int) string { return path + "/" + strconv.Itoa(index) }
	kept := make([]bool, len(stored))
	for _, origin := range origins {
		if origin != none {
			kept[sources[origin]] = true
		}
	}
	var waiting []int // The stored items that are yet to be placed.
	for index := len(stored) - 1; index >= 0; index-- {
		if kept[index] {
			waiting = append(waiting, index)
		} else {
			*p = append(*p, abi.Operation{Op: "remove", Path: at(index)})
		}
	}
	slices.Reverse(waiting)
	place := c.Item()
	for index, origin := range origins {
		item := change{Place: place, after: after[index]}
		edit := p.write
		if origin != none {
			ahead := slices.Index(waiting, sources[origin])
			copy(waiting[1:], waiting[:ahead])
			if waiting = waiting[1:]; ahead > 0 {
				*p = append(*p, abi.Operation{Op: "move", From: at(index + ahead), Path: at(index)})
			}
			item.stored, item.before = stored[sources[origin]], before[origin]
			if !item.after.IsNull() || item.before.IsNull() {
				edit = p.compare
			}
		}
		if err := edit(at(index), item); err != nil {
			return err
		}
	}
	return nil
}

func arePlain(items []text.JSON) bool {
	return !slices.ContainsFunc(items, func(item text.JSON) bool { return !item.IsPlain() })
}

// respelled gives after, in which each item that was there before is as it is stored.
func respelled(stored, before, after []text.JSON) []text.JSON {
	if len(stored) != len(before) {
		return after
	}
	spellings := map[text.JSON][]text.JSON{}
	for index, item := range before {
		spellings[item] = append(spellings[item], stored[index])
	}
	for index, item := range stored {
		if item != before[index] && spellings[item] != nil {
			return after // The type has put its items in another order, as a set does.
		}
	}
	for index, item := range after {
		if known := spellings[item]; len(known) > 0 {
			after[index], spellings[item] = known[0], known[1:]
		}
	}
	return after
}
