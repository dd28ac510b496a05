package main

import (
	"testing"

	"wadmit.dev/wadmit/wadmittest"
)

func TestLabelsAPod(t *testing.T) {
	outcome := wadmittest.Run(t, admit, wadmittest.Case{
		Object:   `{"apiVersion": "v1", "kind": "Pod"}`,
		Settings: Settings{Team: "web"},
	})
	if team := outcome.Object.Metadata.Labels["team"]; team != "web" {
		t.Errorf("the team is %q", team)
	}
}
