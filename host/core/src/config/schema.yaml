# The shape of the config. `wadmit schema` prints it for editors, and loading checks against it.
$schema: http://json-schema.org/draft-07/schema#
title: wadmit config
type: object
additionalProperties: false
required: [webhooks]
properties:
  version: {description: The version of this format., type: integer, enum: [1], default: 1}
  modules:
    description: The folder of modules, relative to this file.
    type: string
    default: .
  exempt: {$ref: "#/definitions/exempt"}
  webhooks:
    description: One entry for each path that the host serves.
    type: array
    items: {$ref: "#/definitions/webhook"}
definitions:
  strings: {type: array, items: {type: string}}
  exempt:
    description: Requests that Kubernetes never sends to the host.
    type: object
    additionalProperties: false
    properties:
      namespaces: {$ref: "#/definitions/strings"}
      users: {$ref: "#/definitions/strings"}
      groups: {$ref: "#/definitions/strings"}
      system:
        description: Also leave out kube-system and the other namespaces that keep a cluster running.
        type: boolean
        default: true
      label: {description: A namespace with this label key opts out., type: string}
  webhook:
    type: object
    additionalProperties: false
    required: [path, plugins]
    properties:
      path:
        description: The URL path, such as /mutate-pods. Each segment is a lower-case DNS name.
        type: string
      type:
        description: Only a mutating webhook may change objects.
        type: string
        enum: [mutating, validating]
        default: mutating
      rules:
        description: The requests that Kubernetes sends here.
        type: array
        items: {$ref: "#/definitions/rule"}
      namespaceSelector: {$ref: "#/definitions/selector"}
      objectSelector: {$ref: "#/definitions/selector"}
      matchConditions:
        description: CEL expressions that must all hold for Kubernetes to send a request.
        type: array
        # Kubernetes takes 64, and the registration adds up to five.
        maxItems: 59
        items:
          type: object
          additionalProperties: false
          required: [name, expression]
          properties:
            name: {type: string}
            expression: {type: string}
      matchPolicy:
        description: Whether a rule also matches other versions of its resources.
        type: string
        enum: [Equivalent, Exact]
        default: Equivalent
      reinvocationPolicy:
        description: Whether Kubernetes calls a mutating webhook again after later changes.
        type: string
        enum: [Never, IfNeeded]
        default: Never
      timeoutSeconds:
        description: How long Kubernetes waits for the whole chain.
        type: integer
        minimum: 1
        maximum: 30
        default: 10
      failurePolicy:
        description: What Kubernetes does when it cannot reach the host.
        type: string
        enum: [Ignore, Fail]
        default: Ignore
      checkFinalizerRemoval:
        description: Call plugins also for an update that only takes finalizers off an object being deleted.
        type: boolean
        default: false
      exempt: {$ref: "#/definitions/exempt"}
      plugins:
        description: Run in order. The first denial ends the chain.
        type: array
        items: {$ref: "#/definitions/plugin"}
  rule:
    type: object
    additionalProperties: false
    required: [apiGroups, apiVersions, resources, operations]
    properties:
      apiGroups: {description: '"" is the core group; "*" is all.', type: array, minItems: 1, items: {type: string}}
      apiVersions: {type: array, minItems: 1, items: {type: string}}
      resources:
        description: Plural names, such as pods or pods/status. "*" leaves out subresources; "*/*" is all.
        type: array
        minItems: 1
        items: {type: string}
      operations:
        type: array
        minItems: 1
        items: {type: string, enum: [CREATE, UPDATE, DELETE, CONNECT, "*"]}
      scope: {type: string, enum: [Cluster, Namespaced, "*"], default: "*"}
  selector:
    description: A Kubernetes label selector.
    type: object
    additionalProperties: false
    properties:
      matchLabels: {type: object, additionalProperties: {type: string}}
      matchExpressions:
        type: array
        items:
          type: object
          additionalProperties: false
          required: [key, operator]
          properties:
            key: {type: string}
            operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
            values: {$ref: "#/definitions/strings"}
  plugin:
    type: object
    additionalProperties: false
    required: [module]
    properties:
      module: {description: A .wasm or .wasm.gz file in the folder of modules., type: string}
      name:
        description: The name in logs, metrics and warnings. By default the module's, without .wasm or .wasm.gz.
        type: string
      sha256: {description: Refuse a module with any other digest., type: string}
      settings: {description: The plugin's own settings. It checks them when it loads.}
      lookups:
        description: What it may read from the cluster, each as resource.group or in the long form.
        type: array
        items:
          type: [string, object]
          additionalProperties: false
          required: [resource]
          properties:
            resource: {description: Such as nodes or rayjobs.ray.io., type: string}
            namespaces: {description: Only in these. Required for secrets., type: array, minItems: 1, items: {type: string}}
            names: {description: Only these objects., type: array, minItems: 1, items: {type: string}}
      registries:
        description: The registries whose images it may ask about, each as a host or in the long form.
        type: array
        items:
          type: [string, object]
          additionalProperties: false
          required: [host]
          properties:
            host: {description: A host with its port if it has one., type: string}
            authSecret: {description: "A pull Secret: namespace/name, or a name in the host's own namespace.", type: string}
            caFile: {description: "PEM certificates to trust, relative to this file.", type: string}
            authHosts: {description: Further hosts that token requests and redirects may go to., type: array, items: {type: string}}
      allowRemove:
        description: JSON pointers that it may remove, with all beneath them. * is any one segment.
        type: array
        items: {type: string}
      onRemove:
        description: Whether any other removal is dropped from the patch or is a failure.
        type: string
        enum: [drop, fail]
        default: drop
      mode:
        description: In shadow mode it runs and is reported, but changes no reply.
        type: string
        enum: [enforce, shadow]
        default: enforce
      onFailure:
        description: "The reply when it gives no decision. By default allow, but deny under failurePolicy: Fail."
        type: string
        enum: [allow, deny, error]
      limits:
        type: object
        additionalProperties: false
        properties:
          timeout: {description: "For one call, such as 250ms or 1.5s.", type: [string, number], default: 1s}
          memory: {description: "For one call, such as 64Mi.", type: [string, number], default: 64Mi}
