/**
 * The benchmark's rewrite of images, in JavaScript.
 * @param {AdmissionRequest} request
 * @param {{prefix: string}} settings
 */
function admit(request, { prefix }) {
  for (const container of request.object.spec.containers) {
    if (!container.image.startsWith(prefix)) container.image = prefix + container.image;
  }
}
