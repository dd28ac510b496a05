# Custom kinds, by their schemas. All are in example.com/v1.
Database:
  type: object
  required: [spec]
  properties:
    spec:
      type: object
      required: [engine, storage]
      x-kubernetes-validations:
      - rule: self.minReplicas <= self.maxReplicas
      - rule: "!has(self.backup) || self.engine != 'redis'"
      - rule: has(self.region) == has(oldSelf.region)
      properties:
        engine: {type: string, enum: [postgres, mysql, redis], x-kubernetes-validations: [{rule: self == oldSelf}]}
        version: {type: string, pattern: '^\d+(\.\d+){0,2}$', default: '16'}
        region: {type: string, minLength: 2, maxLength: 12}
        minReplicas: {type: integer, format: int32, minimum: 1, default: 1}
        maxReplicas: {type: integer, format: int32, maximum: 9, default: 3}
        epoch: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}
        ratio: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1}
        blockSize: {type: integer, multipleOf: 512}
        paused: {type: boolean, default: false}
        note: {type: string, nullable: true, maxLength: 40}
        storage:
          type: object
          required: [size, class]
          properties:
            size: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], pattern: '^\d+(Mi|Gi)?$'}
            class: {type: string, default: fast}
        backup:
          type: object
          oneOf: [{required: [bucket]}, {required: [claimName]}]
          properties:
            bucket: {type: string, maxLength: 100, x-kubernetes-validations: [{rule: "self.startsWith('s3://')"}]}
            claimName: {type: string}
            every: {type: string, maxLength: 20, x-kubernetes-validations: [{rule: "duration(self) >= duration('1m')"}]}
            keep: {type: integer, minimum: 1, maximum: 100, default: 7}
        parameters: {type: object, maxProperties: 3, additionalProperties: {type: string, maxLength: 20}}
        extensions: {type: array, maxItems: 3, x-kubernetes-list-type: set, items: {type: string, enum: [postgis, vector, cron, audit]}}
        users:
          type: array
          minItems: 1
          maxItems: 8
          x-kubernetes-list-type: map
          x-kubernetes-list-map-keys: [name]
          x-kubernetes-validations: [{rule: "self.exists_one(user, user.role == 'owner')"}]
          items:
            type: object
            required: [name]
            properties:
              name: {type: string, maxLength: 16, pattern: '^[a-z][a-z0-9_]*$'}
              role: {type: string, enum: [owner, writer, reader], default: reader}
              id: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf}]}
    status:
      type: object
      properties:
        phase: {type: string, enum: [Pending, Ready, Failed], x-kubernetes-validations: [{rule: "oldSelf != 'Ready' || self != 'Pending'"}]}
        replicas: {type: integer, minimum: 0}
        conditions:
          type: array
          x-kubernetes-list-type: map
          x-kubernetes-list-map-keys: [type]
          items:
            type: object
            required: [type, status]
            properties:
              type: {type: string}
              status: {type: string, enum: ['True', 'False', Unknown]}
              lastTransitionTime: {type: string, format: date-time}
Gateway:
  type: object
  x-kubernetes-validations: [{rule: self.metadata.name.size() <= 30}]
  properties:
    spec:
      type: object
      default: {}
      properties:
        mode: {type: string, enum: [Shared, Dedicated], default: Shared}
        hostnames:
          type: array
          maxItems: 4
          items: {type: string, maxLength: 253, x-kubernetes-validations: [{rule: "self.matches('^[a-z0-9.*-]+$') && !self.endsWith('.')"}]}
        listeners:
          type: array
          maxItems: 8
          x-kubernetes-list-type: map
          x-kubernetes-list-map-keys: [port, protocol]
          x-kubernetes-validations: [{rule: 'self.all(a, self.exists_one(b, a.name == b.name))'}]
          items:
            type: object
            required: [name, port]
            x-kubernetes-validations: [{rule: "self.protocol == 'HTTPS' ? has(self.tls) : !has(self.tls)"}]
            properties:
              name: {type: string, minLength: 1, maxLength: 63}
              port: {type: integer, format: int32, minimum: 1, maximum: 65535}
              protocol: {type: string, enum: [HTTP, HTTPS, TCP], default: HTTP}
              tls: {type: object, minProperties: 1, properties: {secretName: {type: string}, namespace: {type: string, maxLength: 63}}}
        weights:
          type: object
          maxProperties: 8
          additionalProperties: {type: integer, minimum: 0}
          x-kubernetes-validations: [{rule: 'self.all(key, self[key] <= 100)'}, {rule: 'oldSelf.all(key, key in self)'}]
        timeout: {x-kubernetes-int-or-string: true, x-kubernetes-validations: [{rule: "type(self) == int ? self > 0 : self.endsWith('s')"}]}
        max-body: {type: string, maxLength: 20, x-kubernetes-validations: [{rule: "isQuantity(self) && quantity(self).isLessThan(quantity('1Gi'))"}]}
        upstream: {type: string, maxLength: 200, x-kubernetes-validations: [{rule: "isURL(self) && url(self).getScheme() == 'https'"}]}
        owner: {type: string, maxLength: 63, x-kubernetes-validations: [{rule: "self.lowerAscii() == self && self.split('/').size() <= 2"}]}
Certificate:
  type: object
  properties:
    spec:
      type: object
      required: [hostname]
      properties:
        hostname: {type: string, format: hostname}
        email: {type: string, format: email}
        issuer: {type: string, format: uri}
        ip: {type: string, format: ipv4}
        ip6: {type: string, format: ipv6}
        cidr: {type: string, format: cidr}
        mac: {type: string, format: mac}
        serial: {type: string, format: uuid}
        notAfter: {type: string, format: date-time}
        issued: {type: string, format: date}
        lifetime: {type: string, format: duration}
        bundle: {type: string, format: byte}
        bits: {type: integer, enum: [2048, 4096]}
        usage: {type: string, not: {enum: [any]}, anyOf: [{pattern: ^client}, {pattern: ^server}]}
        ports: {type: array, x-kubernetes-list-type: set, items: {type: integer, allOf: [{minimum: 1}, {maximum: 65535}]}}
        options: {type: object, x-kubernetes-preserve-unknown-fields: true}
        template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
