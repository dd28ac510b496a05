apiVersion: v2
name: wadmit
description: An admission webhook host for WebAssembly plugins that cannot lose a field or block a cluster
type: application
version: 0.2.0
appVersion: 0.2.0
# The exemptions that prevent lock-outs are matchConditions, which are stable from 1.30.
kubeVersion: ">=1.30.0-0"
keywords: [admission, webhook, webassembly]
