// Package text takes valid JSON apart without decoding it, so that numbers stay exact and what is
// passed over costs little.
package text

import (
	"encoding/json"
	"iter"
	"strings"
)

// JSON is one value with no space around it. The empty text stands for no value.
type JSON string

// IsNull is true for no value too.
func (v JSON) IsNull() bool { return v == "" || v == "null" }

func (v JSON) IsMap() bool { return v != "" && v[0] == '{' }

func (v JSON) IsList() bool { return v != "" && v[0] == '[' }

// IsPlain is true for anything but a map or a list.
func (v JSON) IsPlain() bool { return !v.IsMap() && !v.IsList() }

// IsZero is true for what Go writes for a field that was not set.
func (v JSON) IsZero() bool {
	for _, member := range v.Members() {
		if !member.IsZero() {
			return false
		}
	}
	return v.IsMap() || v.IsNull() || v == "false" || v == "0" || v == `""` || v == "[]"
}

// Members gives the keys and values of a map, and nothing for any other value.
func (v JSON) Members() iter.Seq2[string, JSON] {
	return func(yield func(string, JSON) bool) {
		if !v.IsMap() {
			return
		}
		for key, rest := v[1:].next(); key != ""; key, rest = rest.next() {
			var value JSON
			if value, rest = rest.next(); !yield(key.Unquoted(), value) {
				return
			}
		}
	}
}

// Get gives the value of a map's key, or no value.
func (v JSON) Get(key string) JSON {
	for name, value := range v.Members() {
		if name == key {
			return value
		}
	}
	return ""
}

// Items gives the items of a list, and nothing for any other value.
func (v JSON) Items() (items []JSON) {
	if v.IsList() {
		for item, rest := v[1:].next(); item != ""; item, rest = rest.next() {
			items = append(items, item)
		}
	}
	return items
}

// Unquoted gives the text of a string, and the spelling of any other value.
func (v JSON) Unquoted() (text string) {
	switch {
	case v == "" || v[0] != '"':
		return string(v)
	case !strings.Contains(string(v), `\`):
		return string(v[1 : len(v)-1])
	}
	_ = json.Unmarshal([]byte(v), &text) // It is a valid string.
	return text
}

// Same tells whether two plain values are equal, however their strings are escaped.
func Same(a, b JSON) bool {
	return a == b || a != "" && b != "" && a[0] == '"' && b[0] == '"' && a.Unquoted() == b.Unquoted()
}

// Quote gives a string's JSON.
func Quote(text string) JSON {
	quoted, _ := json.Marshal(text) // Any string can be encoded.
	return JSON(quoted)
}

// Join gives the list of these items.
func Join(items []JSON) JSON {
	var list strings.Builder
	for _, item := range items {
		list.WriteString(",")
		list.WriteString(string(item))
	}
	return JSON("[" + strings.TrimPrefix(list.String(), ",") + "]")
}

// MarshalJSON writes the value as it is.
func (v JSON) MarshalJSON() ([]byte, error) { return []byte(v), nil }

// next splits off the next key or value inside a map or a list. At their end there is none.
func (v JSON) next() (value, rest JSON) {
	start, depth := 0, 0
	for at := 0; at < len(v); at++ {
		switch v[at] {
		case '"':
			for at++; v[at] != '"'; at++ {
				if v[at] == '\\' {
					at++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				return v[start:at], v[at:]
			}
		case ',', ':', ' ', '\n', '\r', '\t':
			if at == start {
				start++
			} else if depth == 0 {
				return v[start:at], v[at:]
			}
		}
	}
	return "", ""
}
