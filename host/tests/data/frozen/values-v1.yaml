# The chart's values. A comment after one gives text that the manifests then have, as compact JSON,
# or after "no", text that they lack.
image:
  repository: r.example/wadmit
  tag: v9 # r.example/wadmit:v9
  digest: ""
  pullPolicy: Always # "imagePullPolicy":"Always"
  pullSecrets: [pull] # "imagePullSecrets":[{"name":"pull"}]
config:
  webhooks: []
  include: [{name: search, files: teams/search/*.yaml, namespaces: [search]}]
configText: ""
configFiles: {cosign.pub: key} # "cosign.pub":"key"
teamFiles: {search: {rules.yaml: "webhooks: []"}} # "rules.yaml":"webhooks: []"
modules:
  configMaps: [first-modules] # "name":"first-modules"
  persistentVolumeClaim: ""
  image: ""
  imageVolumeEnabled: false
cache: {enabled: true} # --cache-dir=
registration: {managed: false} # --inject-ca=policy
tls:
  existingSecret: serving # "secretName":"serving"
  clientCaConfigMap: callers # "name":"callers"
replicas: 3 # "replicas":3
listenAddress: "::" # --listen=[::]:
port: 10250 # "containerPort":10250
adminPort: 9090 # "containerPort":9090
hostNetwork: true # "hostNetwork":true
service: {port: 444} # --service-port=444
logLevel: warn # --log-level=warn
logFormat: text # --log-format=text
maxDecisionRecords: 7 # --max-decision-records=7
tracing:
  endpoint: http://collector:4318 # --otlp-endpoint=http://collector:4318
  sampleRatio: 0.5 # "OTEL_TRACES_SAMPLER_ARG","value":"0.5"
extraArgs: [--settle-time=1s] # --settle-time=1s
extraEnv: [{name: NO_PROXY, value: svc}] # "NO_PROXY","value":"svc"
resources: {limits: {memory: 300Mi}} # "memory":"300Mi"
priorityClassName: high # "priorityClassName":"high"
priorityClassQuota: false # no ResourceQuota
tolerations: [{key: dedicated, operator: Exists}] # "key":"dedicated"
nodeSelector: {pool: system} # "pool":"system"
affinity: {podAffinity: {}} # "podAffinity":{}
podLabels: {team: platform} # "team":"platform"
podAnnotations: {note: hello} # "note":"hello"
podSecurityContext: {fsGroup: 5} # "fsGroup":5
audit:
  schedule: 17 * * * * # "schedule":"17 * * * *"
  extraRules: [{apiGroups: [x.io], resources: [widgets], verbs: [list]}] # "widgets"
  extraArgs: [--user=auditor] # --user=auditor
  resources: {limits: {memory: 200Mi}} # "memory":"200Mi"
podDisruptionBudget: {enabled: false} # no "kind":"PodDisruptionBudget"
networkPolicy:
  enabled: true # "kind":"NetworkPolicy"
  webhookFrom: [{ipBlock: {cidr: 10.0.0.0/28}}] # 10.0.0.0/28
  adminFrom: [{ipBlock: {cidr: 10.0.1.0/28}}] # 10.0.1.0/28
serviceMonitor: {enabled: true, labels: {monitor: m}} # "monitor":"m"
prometheusRule: {enabled: true, labels: {rules: r}} # "rules":"r"
dashboard: {enabled: true, labels: {board: b}} # "board":"b"
fullnameOverride: policy # --service=policy
