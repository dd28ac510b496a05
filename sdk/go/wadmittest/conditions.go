package wadmittest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"wadmit.dev/wadmit/internal/text"
)

type condition func(object) bool

// conditionsOf reads a query's selector, fieldSelector and where.
func conditionsOf(query text.JSON) (conditions []condition, err error) {
	if query.Get("name") != "" && query.Get("selector")+query.Get("fieldSelector")+query.Get("where") != "" {
		return nil, errors.New("give either name or selector")
	}
	requirements, err := requirementsOf(cmp.Or(query.Get("platforms"), query.Get("selector")))
	if err != nil {
		return nil, err
	}
	for _, requirement := range requirements {
		conditions = append(conditions, requirement.holds)
	}
	for _, term := range strings.FieldsFunc(query.Get("fieldSelector").Unquoted(), func(c rune) bool { return c == ',' }) {
		parts := fieldTerm.FindStringSubmatch(term)
		if parts == nil {
			return nil, fmt.Errorf("the field selector %q has no = or !=", term)
		}
		conditions = append(conditions, func(o object) bool {
			found := append(matches(o.json, strings.Split(parts[1], ".")), "")[0]
			equal := found.Unquoted() == parts[3] || found.IsNull() && slices.Contains([]string{"", "false", "0"}, parts[3])
			return equal != (parts[2] == "!=")
		})
	}
	pointers := query.Get("fields").Items()
	for pointer, values := range query.Get("where").Members() {
		if !values.IsList() {
			return nil, fmt.Errorf("where %s must have a list of values", pointer)
		}
		pointers = append(pointers, text.Quote(pointer))
		conditions = append(conditions, func(o object) bool {
			return slices.ContainsFunc(matches(o.json, segments(pointer)), func(found text.JSON) bool {
				return slices.ContainsFunc(values.Items(), func(value text.JSON) bool { return text.Same(found, value) })
			})
		})
	}
	for _, pointer := range pointers {
		if !strings.HasPrefix(pointer.Unquoted(), "/") {
			return nil, fmt.Errorf("the pointer %s does not start with /", pointer)
		}
	}
	return conditions, nil
}

var (
	fieldTerm = regexp.MustCompile(`^\s*([^\s!=]+)\s*(!=|==?)\s*(.*?)\s*$`)
	labelTerm = regexp.MustCompile(`^\s*(?:!\s*([\w./-]+)|([\w./-]+)(?:\s*(!=|==?)\s*([\w.-]*)|\s+(in|notin)\s*\(([^)]*)\))?)\s*(?:,|$)`)
	operators = map[string]string{"": "Exists", "=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn"}
)

// requirement is one of a LabelSelector's matchExpressions.
type requirement struct {
	Key, Operator string
	Values        []string
}

func (r requirement) holds(o object) bool {
	value, has := o.Metadata.Labels[r.Key]
	if r.Operator == "In" || r.Operator == "NotIn" {
		has = has && slices.Contains(r.Values, value)
	}
	return has == (r.Operator == "In" || r.Operator == "Exists")
}

func requirementsOf(selector text.JSON) (requirements []requirement, err error) {
	if selector.IsMap() {
		labels, expressions := selector.Get("matchLabels"), selector.Get("matchExpressions")
		if labels+expressions == "" {
			labels = selector
		}
		err = json.Unmarshal([]byte(cmp.Or(expressions, "null")), &requirements)
		for key, value := range labels.Members() {
			requirements = append(requirements, requirement{key, "In", []string{value.Unquoted()}})
		}
		return requirements, err
	}
	for rest := strings.TrimSpace(selector.Unquoted()); rest != ""; {
		parts := labelTerm.FindStringSubmatch(rest)
		if parts == nil {
			return nil, fmt.Errorf("the selector does not parse at %q", rest)
		}
		term := requirement{parts[2], operators[parts[3]+parts[5]], strings.Split(strings.ReplaceAll(parts[4]+parts[6], " ", ""), ",")}
		if parts[1] != "" {
			term = requirement{Key: parts[1], Operator: "DoesNotExist"}
		}
		requirements, rest = append(requirements, term), rest[len(parts[0]):]
	}
	return requirements, nil
}
