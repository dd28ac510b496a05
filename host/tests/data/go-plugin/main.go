// A plugin that copies a label from a pod's node to the pod, and denies pods on a cordoned node.
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o zone-label.wasm
package main

import "strings"

type object = map[string]any

var settings struct{ Label string }

//go:wasmexport wadmit_v1_configure
func configure() {
	take(selectSettings(), &settings)
	if settings.Label == "" {
		hostRespond(encode(object{"error": "label is missing"}))
		return
	}
	hostRespond(encode(object{"needs": object{"lookups": []string{"nodes"}}}))
}

//go:wasmexport wadmit_v1_admit
func admit() {
	hostRespond(encode(decide()))
}

func decide() object {
	var name string
	take(selectRequest("/object/spec/nodeName"), &name)
	if name == "" {
		return object{"allowed": true}
	}
	var node struct {
		Error string
		Found struct {
			Metadata struct{ Labels map[string]string }
			Spec     struct{ Unschedulable bool }
		}
	}
	take(selectLookup(encode(object{"resource": "nodes", "name": name})), &node)
	if node.Error != "" {
		return object{"allowed": true, "warnings": []string{"node " + name + ": " + node.Error}}
	}
	if node.Found.Spec.Unschedulable {
		return object{"allowed": false, "message": "node " + name + " is cordoned"}
	}
	hostLog(levelInfo, "labelling from node "+name)
	return object{"allowed": true, "patch": []object{setLabel(node.Found.Metadata.Labels[settings.Label])}}
}

func setLabel(value string) object {
	var labels map[string]string
	take(selectRequest("/object/metadata/labels"), &labels)
	if labels == nil {
		return object{"op": "add", "path": "/metadata/labels", "value": object{settings.Label: value}}
	}
	key := strings.NewReplacer("~", "~0", "/", "~1").Replace(settings.Label)
	return object{"op": "add", "path": "/metadata/labels/" + key, "value": value}
}

func main() {}
