// A controller-runtime defaulter of corev1.Pod, as a plugin.
package main

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wadmit.dev/wadmit"
)

type PodDefaulter struct {
	Proxy  string            `json:"proxy"`
	Memory resource.Quantity `json:"memory"`
}

func (d *PodDefaulter) Needs() wadmit.Needs { return wadmit.Needs{Lookups: []string{"nodes"}} }

func (d *PodDefaulter) Default(ctx context.Context, pod *corev1.Pod) error {
	if pod.Spec.HostPID {
		problem := field.Forbidden(field.NewPath("spec", "hostPID"), "not here")
		return apierrors.NewInvalid(pod.GroupVersionKind().GroupKind(), pod.Name, field.ErrorList{problem})
	}
	pod.Spec.HostNetwork = false
	for index := range pod.Spec.Containers {
		if resources := &pod.Spec.Containers[index].Resources; resources.Limits == nil && pod.Spec.Containers[index].Name != "proxy" {
			resources.Limits = corev1.ResourceList{corev1.ResourceMemory: d.Memory}
		}
	}
	if !slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == "proxy" }) {
		pod.Spec.Containers = slices.Insert(pod.Spec.Containers, 0, corev1.Container{Name: "proxy", Image: d.Proxy})
		scratch := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "scratch", VolumeSource: scratch})
	}
	request, err := wadmit.RequestFromContext(ctx)
	if err != nil || pod.Spec.NodeName == "" {
		return err
	}
	var node corev1.Node
	if err := request.Lookup().Node(pod.Spec.NodeName, &node); errors.Is(err, wadmit.ErrNotFound) {
		request.Warn("the node is gone")
		return nil
	} else if err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "zone", node.Labels[corev1.LabelTopologyZone])
	return nil
}

func init() { wadmit.Register(wadmit.Defaulter((*PodDefaulter).Default)) }

func main() {}
