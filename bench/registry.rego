# The benchmark's check of images, in Rego.
package registry

violation contains {"msg": msg} if {
	some container in input.review.object.spec.containers
	not startswith(container.image, input.parameters.prefix)
	msg := sprintf("%s is not from %s", [container.image, input.parameters.prefix])
}
