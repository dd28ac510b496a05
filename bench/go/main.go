// The benchmark's rewrite of images, in Go.
package main

import (
	"strings"

	"wadmit.dev/wadmit"
)

type settings struct {
	Prefix string `json:"prefix"`
}

type pod struct {
	Spec struct {
		Containers []struct {
			Name  string `json:"name"`
			Image string `json:"image"`
		} `json:"containers"`
	} `json:"spec"`
}

func admit(_ *wadmit.Request, pod *pod, settings *settings) error {
	for index, container := range pod.Spec.Containers {
		if !strings.HasPrefix(container.Image, settings.Prefix) {
			pod.Spec.Containers[index].Image = settings.Prefix + container.Image
		}
	}
	return nil
}

func init() { wadmit.Register(admit) }

func main() {}
