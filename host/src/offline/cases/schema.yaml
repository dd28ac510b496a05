# The shape of a case file. `wadmit schema cases` prints it for editors.
$schema: http://json-schema.org/draft-07/schema#
title: wadmit test cases
type: object
additionalProperties: false
required: [cases]
properties:
  config: {description: "The config to test, relative to this file.", type: string, default: wadmit.yaml}
  objects: {$ref: "#/definitions/objects"}
  images: {$ref: "#/definitions/images"}
  cases: {type: array, minItems: 1, items: {$ref: "#/definitions/case"}}
definitions:
  object:
    description: An object, or the path of a file that holds one.
    type: [object, string]
  objects:
    description: What lookups find. Each is an object, or the path of a file or folder of them.
    type: array
    items: {type: [object, string]}
  images:
    description: What registries hold, by image reference. Any other image is not found.
    type: object
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        digest: {type: string}
        platforms: {type: array, items: {type: string}, default: [linux/amd64]}
        manifest: {description: For a Kubewarden policy that asks for it., type: object}
        config: {description: The image's config; likewise., type: object}
  case:
    type: object
    additionalProperties: false
    required: [name, object]
    properties:
      name: {type: string}
      path: {description: The webhook to call. Needed if the config has several., type: string}
      settings: {description: Replaces the settings of the webhook's only plugin.}
      object:
        description: A manifest or a recorded AdmissionReview, or the path of a file that holds one.
        type: [object, string]
      oldObject: {$ref: "#/definitions/object"}
      operation:
        description: By default CREATE, or UPDATE if there is an oldObject.
        type: string
        enum: [CREATE, UPDATE, DELETE, CONNECT]
      user: {type: string}
      groups: {type: array, items: {type: string}}
      namespace: {description: For an object that names none., type: string}
      subresource: {type: string}
      dryRun: {type: boolean}
      objects: {$ref: "#/definitions/objects"}
      images: {$ref: "#/definitions/images"}
      expect: {$ref: "#/definitions/expect"}
  expect:
    type: object
    additionalProperties: false
    properties:
      verdict:
        description: "`failed` is a plugin that gave no decision, whatever its onFailure."
        type: string
        enum: [allowed, denied, failed]
        default: allowed
      message: {description: A part of the denial's or the failure's text., type: string}
      changes:
        description: New values by JSON pointer. The result must have these changes and no others.
        type: object
      object: {$ref: "#/definitions/object"}
      warnings:
        description: Every warning, in order, each by a part of its text.
        type: array
        items: {type: string}
      dropped:
        description: The JSON pointers of the removals that the guard drops. By default there must be none.
        type: array
        items: {type: string}
