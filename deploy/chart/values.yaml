image:
  # Required: where you pushed the image that deploy/Dockerfile builds.
  repository: ""
  # Default: the chart's appVersion. A digest (sha256:…) takes its place.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# wadmit's config. Replicas pick a change up without a restart, and the RBAC follows its grants.
# Uploaded modules are named by file (my-plugin.wasm), bundled ones by path
# (/plugins/image-mirror.wasm).
config:
  version: 1
  modules: /modules
  webhooks: []

# In place of `config`, a config file byte for byte: --set-file configText=config.yaml.
# It should say `modules: /modules`. Helm rounds integers above 2^53 in `config`, but not here.
configText: ""

# Further text files beside the config, by name: a registry's `caFile`, or a cosign key. Never modules.
configFiles: {}

# The files of the teams in the config's `include`, by team and then by name. A team that is not here
# applies the ConfigMap <name>-team-<team> itself. See docs/teams.md.
teamFiles: {}

# What is mounted at /modules. Set one at most. With none, it is the ConfigMap <name>-modules,
# which the chart does not own and which need not exist yet.
modules:
  # Several ConfigMaps, merged. Each holds up to 1 MiB.
  configMaps: []
  # The name of a claim that every replica can mount at once.
  persistentVolumeClaim: ""
  # An OCI image with the modules at its root. Needs Kubernetes 1.35, or the next value.
  image: ""
  # Says that an earlier Kubernetes has the feature gate ImageVolume turned on.
  imageVolumeEnabled: false

# An emptyDir for pulled modules and compiled code, so that a restarted container needs no registry.
# It can take 1.5 GiB of the node's disk, and `kubectl drain` then needs --delete-emptydir-data.
cache:
  # true, false, or auto: only if the config has `sources`. A change of the outcome rolls the pods.
  enabled: auto

registration:
  # true: the chart creates the two webhook configurations and wadmit fills them in.
  # false: you apply them from `wadmit manifests`, and wadmit writes only their caBundle.
  managed: true

tls:
  # A Secret with tls.crt, tls.key and ca.crt, such as cert-manager's. Default: wadmit's own CA.
  existingSecret: ""
  # A ConfigMap with ca.crt. If set, callers need a client certificate from that CA.
  clientCaConfigMap: ""

replicas: 2

# Use "::" in an IPv6 cluster.
listenAddress: 0.0.0.0
# A private GKE control plane reaches only ports 443 and 10250 of a pod.
port: 8443
adminPort: 8080
# For a control plane that cannot reach pod addresses, as on EKS with a CNI of your own.
hostNetwork: false

service:
  port: 443

logLevel: info
logFormat: json
# The most decision records a second, for each plugin, mode and decision. Default: 100.
maxDecisionRecords: null
# OpenTelemetry traces; see docs/why.md. `extraEnv` takes further OTEL_* variables.
tracing:
  # A collector's OTLP/HTTP address, such as http://otel-collector.monitoring:4318. Empty: no traces.
  endpoint: ""
  # The share of requests to trace when the API server has no tracing of its own. Default: 1.
  sampleRatio: null
# Further flags for `wadmit serve`.
extraArgs: []
# Further environment variables, such as HTTPS_PROXY for registry lookups.
extraEnv: []

resources:
  # Sized for 1,000 matching writes a second (docs/performance.md). A small cluster needs less CPU.
  requests: {cpu: 500m, memory: 128Mi}
  # No CPU limit: throttling would delay every write to the cluster. The host reads its memory
  # limit from the cgroup and stays under it; with none, it stays under 1Gi. See docs/limits.md.
  limits: {memory: 1Gi}

# system-cluster-critical is a good choice under `failurePolicy: Fail`.
priorityClassName: ""
# With a priority class, a ResourceQuota that names it and limits nothing. GKE creates no pod of a
# system class in a namespace that lacks one.
priorityClassQuota: true
# Kubernetes would leave a replica on a lost node for five minutes. Keep these when you add your own.
tolerations:
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 20}
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 20}
nodeSelector:
  kubernetes.io/os: linux
affinity: {}
podLabels: {}
podAnnotations: {}
# The user is the image's, so that a platform which assigns its own can do so.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}

# Runs `wadmit audit --write-reports` in pods of its own. It needs the CRDs of OpenReports.
audit:
  # A CronJob's schedule, such as "17 * * * *". Empty: no audit.
  schedule: ""
  # RBAC rules to add: `list` on what teams judge, where their ceilings have no `resources`.
  extraRules: []
  extraArgs: []
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}

podDisruptionBudget:
  enabled: true

networkPolicy:
  enabled: false
  # NetworkPolicy peers. An empty list lets anyone reach that port.
  webhookFrom: []
  adminFrom: []

# The first two need the Prometheus Operator; the dashboard is a ConfigMap for Grafana's sidecar.
serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

# The name of every object. Default: the release's name, with -wadmit added unless it has it.
fullnameOverride: ""
