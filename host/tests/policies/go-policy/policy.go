// A waPC policy on Go's standard library alone, whose runtime needs WASI. It has no metadata.
//
// It labels a pod through types that know a few fields and, as Go's do, write zero values for
// those that were absent. The annotation "do" makes it try something else instead, such as to
// write the pod as Kubewarden's generated types would.
package main

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"
)

type pod struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name              string            `json:"name"`
		Namespace         string            `json:"namespace"`
		Labels            map[string]string `json:"labels"`
		Annotations       map[string]string `json:"annotations"`
		DeletionTimestamp *time.Time        `json:"deletionTimestamp"`
	} `json:"metadata"`
	Spec struct {
		Containers []struct {
			Name      string   `json:"name"`
			Image     string   `json:"image"`
			Args      []string `json:"args"`
			Resources struct{} `json:"resources"`
		} `json:"containers"`
		Hostname string `json:"hostname"`
		HostPID  bool   `json:"hostPID"`
	} `json:"spec"`
}

type reply map[string]any

func handle(operation string, payload []byte) ([]byte, error) {
	switch operation {
	case "validate_settings":
		return json.Marshal(reply{"valid": true})
	case "validate":
		var input struct{ Request struct{ Object pod } }
		if err := json.Unmarshal(payload, &input); err != nil {
			return nil, err
		}
		if input.Request.Object.Metadata.Annotations["do"] == "generated" {
			return labelAsGenerated(payload)
		}
		return json.Marshal(validate(input.Request.Object))
	}
	return nil, errors.New("unknown operation " + operation)
}

func validate(object pod) reply {
	switch object.Metadata.Annotations["do"] {
	case "wasi":
		return reply{"accepted": false, "message": useWASI()}
	case "panic":
		panic("told to")
	case "hang":
		time.Sleep(time.Hour)
	}
	if object.Metadata.Labels == nil {
		object.Metadata.Labels = map[string]string{}
	}
	object.Metadata.Labels["language"] = "go"
	return reply{"accepted": true, "mutated_object": object}
}

func useWASI() string {
	fmt.Println("printed from Go")
	start := time.Now()
	time.Sleep(time.Millisecond)
	runtime.GC()
	_, err := os.ReadFile("go.mod")
	return fmt.Sprintf("slept=%t dated=%t files=%t environment=%d random=%s",
		time.Since(start) >= time.Millisecond, start.Year() > 2020, err == nil, len(os.Environ()), rand.Text())
}
