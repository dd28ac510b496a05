package main

import (
	"errors"

	"wadmit.dev/wadmit"
)

// Settings are the plugin's `settings` in wadmit.yaml.
type Settings struct {
	Team string `json:"team"`
}

// Validate runs once, when the plugin loads.
func (s *Settings) Validate() error {
	if s.Team == "" {
		return errors.New("team is missing")
	}
	return nil
}

// Object has only the fields that the plugin needs. All others stay as they are.
type Object struct {
	Metadata struct {
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
}

// admit gives the object a `team` label, unless it has one.
func admit(request *wadmit.Request, object *Object, settings *Settings) error {
	if object.Metadata.Labels == nil {
		object.Metadata.Labels = map[string]string{}
	}
	if _, ok := object.Metadata.Labels["team"]; !ok {
		object.Metadata.Labels["team"] = settings.Team
	}
	return nil
}

func init() { wadmit.Register(admit) }

// main must be there, but never runs.
func main() {}
