package wadmittest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"wadmit.dev/wadmit/internal/abi"
	"wadmit.dev/wadmit/internal/text"
)

// encode takes a string or bytes for JSON. It panics on a test's input that is not valid.
func encode(value any) text.JSON {
	switch raw := value.(type) {
	case string:
		value = json.RawMessage(raw)
	case []byte:
		value = json.RawMessage(raw)
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Errorf("wadmittest: a value of the case is not JSON: %w", err))
	}
	return text.JSON(encoded)
}

// generic gives a value as maps and slices, with its plain parts as they are spelled.
func generic(value any) any { return unfold(encode(value)) }

func unfold(value text.JSON) any {
	if value.IsPlain() {
		return value
	}
	members, items := map[string]any{}, []any{}
	for key, member := range value.Members() {
		members[key] = unfold(member)
	}
	for _, item := range value.Items() {
		items = append(items, unfold(item))
	}
	if value.IsMap() {
		return members
	}
	return items
}

func segments(pointer string) []string {
	path := strings.Split(pointer, "/")[1:]
	for index, segment := range path {
		path[index] = strings.NewReplacer("~1", "/", "~0", "~").Replace(segment)
	}
	return path
}

// matches gives the values at a path in which * is any key or item.
func matches(value text.JSON, path []string) (found []text.JSON) {
	if len(path) == 0 {
		return []text.JSON{value}
	}
	for key, member := range value.Members() {
		if path[0] == "*" || path[0] == key {
			found = append(found, matches(member, path[1:])...)
		}
	}
	for index, item := range value.Items() {
		if path[0] == "*" || path[0] == strconv.Itoa(index) {
			found = append(found, matches(item, path[1:])...)
		}
	}
	return found
}

// cut keeps only what is at these paths. A list's other items become null.
func cut(value text.JSON, paths [][]string) text.JSON {
	if slices.ContainsFunc(paths, func(path []string) bool { return len(path) == 0 }) {
		return value
	}
	if len(paths) == 0 || value.IsPlain() {
		return "null"
	}
	beneath := func(key string) (rest [][]string) {
		for _, path := range paths {
			if path[0] == "*" || path[0] == key {
				rest = append(rest, path[1:])
			}
		}
		return rest
	}
	members, items := map[string]text.JSON{}, value.Items()
	for key, member := range value.Members() {
		if kept := cut(member, beneath(key)); !kept.IsNull() {
			members[key] = kept
		}
	}
	for index, item := range items {
		items[index] = cut(item, beneath(strconv.Itoa(index)))
	}
	if value.IsMap() {
		return encode(members)
	}
	return text.Join(items)
}

// apply carries out an operation as strictly as the host does. It panics if that cannot be done.
func apply(object any, operation abi.Operation) any {
	value := generic(operation.Value)
	if operation.Op == "move" {
		object, value = edit(object, segments(operation.From), "remove", nil)
		operation.Op = "add"
	}
	object, _ = edit(object, segments(operation.Path), operation.Op, value)
	return object
}

func edit(parent any, path []string, op string, value any) (edited, old any) {
	if len(path) == 0 {
		return value, parent
	}
	if members, ok := parent.(map[string]any); ok {
		if members[path[0]] == nil && (op != "add" || len(path) > 1) {
			panic("wadmittest: the patch does not apply at " + path[0])
		}
		if members[path[0]], old = edit(members[path[0]], path[1:], op, value); len(path) == 1 && op == "remove" {
			delete(members, path[0])
		}
		return members, old
	}
	items := parent.([]any)
	index, _ := strconv.Atoi(path[0])
	switch {
	case len(path) == 1 && op == "add":
		return slices.Insert(items, index, value), nil
	case len(path) == 1 && op == "remove":
		old = items[index]
		return slices.Delete(items, index, index+1), old
	}
	items[index], old = edit(items[index], path[1:], op, value)
	return items, old
}
