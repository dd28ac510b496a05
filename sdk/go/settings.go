package wadmit

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"wadmit.dev/wadmit/internal/fields"
	"wadmit.dev/wadmit/internal/text"
)

// NoSettings are the settings of a plugin that has none.
//
// Any other type is decoded once, when the plugin loads, and every request starts from a snapshot
// taken afterwards. A wrong or unknown key fails the load. The type may have these methods:
//
//	Validate() error // Checks and precomputes. An error fails the load.
//	Needs() Needs    // Says which grants the settings call for.
type NoSettings struct{}

// Needs is what a plugin would look up with its settings. It grants nothing: wadmit check compares
// it with the config and prints the lines to add.
type Needs struct {
	// Lookups are resources, as the config spells them.
	Lookups []string `json:"lookups,omitempty"`
	// Kinds are resources that are known only by their kind, as an owner is.
	Kinds      []Kind     `json:"kinds,omitempty"`
	Registries []Registry `json:"registries,omitempty"`
}

// Kind names a resource as an object does.
type Kind struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

// Registry is a grant of a registry. With AuthSecret, the plugin loads only if the grant names it too.
type Registry struct {
	Host       string `json:"host"`
	AuthSecret string `json:"authSecret,omitempty"`
}

func decodeSettings(encoded []byte, into any) error {
	problems := unknownKeys("", fields.Place{Type: reflect.TypeOf(into)}, text.JSON(encoded))
	err := json.Unmarshal(encoded, into)
	if wrong := (*json.UnmarshalTypeError)(nil); errors.As(err, &wrong) && wrong.Field != "" {
		problems = append(problems, fmt.Sprintf("%s: expected %s, found %s", wrong.Field, wrong.Type, wrong.Value))
	} else if err != nil {
		problems = append(problems, err.Error())
	}
	if problems != nil {
		return errors.New(strings.Join(problems, "; "))
	}
	if settings, ok := into.(interface{ Validate() error }); ok {
		return settings.Validate()
	}
	return nil
}

// unknownKeys names every one with its path, where encoding/json would give the first one's name.
func unknownKeys(path string, place fields.Place, value text.JSON) (problems []string) {
	for index, item := range value.Items() {
		problems = append(problems, unknownKeys(fmt.Sprintf("%s[%d]", path, index), place.Item(), item)...)
	}
	for key, value := range value.Members() {
		path, member := strings.TrimPrefix(path+"."+key, "."), place.Member(key)
		if member.Type == nil && place.Kind() == reflect.Struct {
			problems = append(problems, path+": unknown key")
		}
		problems = append(problems, unknownKeys(path, member, value)...)
	}
	return problems
}
