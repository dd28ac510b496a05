/**
 * Gives the object a `team` label, unless it has one.
 * @param {AdmissionRequest} request
 * @param {{team: string}} settings The plugin's `settings` in wadmit.yaml.
 */
function admit(request, settings) {
  const { metadata } = request.object;
  metadata.labels ??= {};
  metadata.labels.team ??= settings.team;
}
