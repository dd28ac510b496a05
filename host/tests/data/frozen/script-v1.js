// A script as it was written against the first release of the plugin.
function admit(request, settings) {
  const pod = request.object;
  if (podSpec(pod).hostNetwork) return deny("no host network", 422);
  warn(request.operation);
  audit("team", settings.team);
  console.log("seen", { name: request.name });
  const [app] = editableContainers(request);
  const image = parseImage(app.image);
  app.image = image.withRegistry("m.io");
  const memory = parseQuantity("1Gi").plus("512Mi");
  podTemplate(pod).metadata.annotations = {
    image: [image.reference, image.registry, image.repository, image.tag, image.digest].join(),
    memory,
    compared: [memory > parseQuantity("1G"), memory.compare("1536Mi"), containers(pod).length].join(),
    nodes: [lookup.node("n1").kind, lookup.get("nodes", undefined, "n2"), lookup.list("nodes").length].join(),
    found: [lookup.platforms(), lookup({ resource: "nodes", name: "n1" }).metadata.name].join(),
  };
}
