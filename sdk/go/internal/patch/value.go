package patch

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"strings"

	"wadmit.dev/wadmit/internal/fields"
	"wadmit.dev/wadmit/internal/text"
)

// newValue gives what to write where the object has nothing to edit. That is after, without what
// the type wrote of its own accord: nulls, optional structs that are unset, and all that it had
// already written before.
func newValue(path string, place fields.Place, before, after text.JSON) (_ text.JSON, err error) {
	if after.IsList() {
		items, place := after.Items(), place.Item()
		for index := 0; index < len(items) && err == nil; index++ {
			items[index], err = newValue(path+"/*", place, "", items[index])
		}
		return text.Join(items), err
	}
	if !after.IsMap() {
		return after, nil
	}
	var members []string
	earlier := maps.Collect(before.Members())
	for key, value := range after.Members() {
		member := place.Member(key)
		if value.IsNull() || value == earlier[key] || member.Optional && value == unset(member.Type) {
			continue
		}
		if member.Name != "" && !member.Tagged {
			return "", fmt.Errorf("cannot write %s: give the field %s a json tag", path, member.Name)
		}
		if value, err = newValue(path+"/"+escaper.Replace(key), member, earlier[key], value); err != nil {
			return "", err
		}
		members = append(members, string(text.Quote(key)+":"+value))
	}
	return text.JSON("{" + strings.Join(members, ",") + "}"), nil
}

// unset gives what is written for a struct's zero value, which omitempty does not leave out.
func unset(t reflect.Type) text.JSON {
	if t.Kind() != reflect.Struct {
		return ""
	}
	zero, _ := json.Marshal(reflect.New(t).Interface()) // A zero that has no JSON equals nothing.
	return text.JSON(zero)
}
