# Fields of a custom resource's spec, each with its schema and values that a plugin writes there.
# The guard's unit tests read this, and an e2e test holds every verdict to a real API server.
#   valid:   both accept it.
#   invalid: both refuse it.
#   pruned:  the API server drops the fault from a client's object, but not from a webhook's patch.
#   unknown: the API server refuses it, and the guard cannot tell.
#   stored:  the request is an update of an object that has this value.

# Values
choice: {schema: {type: string, enum: [S, M]}, valid: [S], invalid: [XL, s, ""]}
bits: {schema: {type: integer, enum: [2048, 4096]}, valid: [4096], invalid: [1024, "2048"]}
length: {schema: {type: string, minLength: 2, maxLength: 3}, valid: [ab, äöü], invalid: [a, abcd]}
count: {schema: {type: integer, minimum: 1, maximum: 10, exclusiveMaximum: true}, valid: [1, 9], invalid: [0, 10]}
ratio: {schema: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1.5}, valid: [0.1, 1, 1.5], invalid: [0, 1.6, 2]}
blocks: {schema: {type: integer, multipleOf: 512}, valid: [0, -1024], invalid: [100]}
steps: {schema: {type: number, multipleOf: 0.1}, valid: [0.3, 0.7], invalid: [0.25]}
size:
  schema: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], pattern: '^\d+Gi$'}
  valid: [5, 5Gi]
  invalid: [5GB, true]
usage:
  schema: {type: string, not: {enum: [client-any]}, anyOf: [{pattern: ^client}, {pattern: ^server}], allOf: [{maxLength: 10}]}
  valid: [client, server-1]
  invalid: [client-any, peer, server-12345]
note: {schema: {type: string, nullable: true, minLength: 2}, valid: [null], invalid: [a]}

# Patterns are Go's
unanchored: {schema: {type: string, pattern: 'b+'}, valid: [abc], invalid: [ac]}
ascii: {schema: {type: string, pattern: '^\w+\s\d$'}, valid: [a_1 2], invalid: [ä 2, a ٣, "a 2\n"]}
literals: {schema: {type: string, pattern: '^[a&&b[\w-.]{x}\/\<a{,2}$'}, valid: ['&{x}/<a{,2}', '-{x}/<a{,2}'], invalid: ['a{x}/<aa']}
classes: {schema: {type: string, pattern: '^(?i)[[:alpha:]]\p{Greek}[^\D]$'}, valid: [Aλ1], invalid: [Ab1]}
quoted: {schema: {type: string, pattern: '^\Qa.b\E$'}, valid: [a.b], unknown: [axb]}

# Formats
time:
  schema: {type: string, format: date-time}
  valid: ["2024-02-29T01:02:03Z", "2024-02-29t01:02:03.5+01:00"]
  invalid: ["2023-02-29T01:02:03Z", "2024-02-29", "2024-02-29T01:02:03", "2024-02-29T24:00:00Z"]
date: {schema: {type: string, format: date}, valid: ["2024-02-29"], invalid: ["2024-2-9"]}
duration: {schema: {type: string, format: duration}, valid: [1h30m, 3 days, "0"], invalid: [soon, "5"]}
bytes: {schema: {type: string, format: byte}, valid: [YQ==], invalid: [YQ, a b]}
uri: {schema: {type: string, format: uri}, valid: ["https://a.example/b?c", /a, "mailto:a@b"], invalid: [a.example, "http://a b"]}
email: {schema: {type: string, format: email}, valid: [a@b, "A <a@b.example>"], invalid: [a, a@, a..b@c]}
hostname: {schema: {type: string, format: hostname}, valid: [a, A-b.example], invalid: [a_b, -a.example, a.example., ""]}
ipv4: {schema: {type: string, format: ipv4}, valid: [10.0.0.1], invalid: [10.0.0.256, "::1"]}
ipv6: {schema: {type: string, format: ipv6}, valid: ["::1"], invalid: [10.0.0.1, ":::"]}
cidr: {schema: {type: string, format: cidr}, valid: [10.0.0.1/8, "::/0"], invalid: [10.0.0.1, 10.0.0.0/33]}
mac: {schema: {type: string, format: mac}, valid: ["00:00:5e:00:53:01", 0000.5e00.5301], invalid: ["00:00:5e"]}
uuid: {schema: {type: string, format: uuid4}, valid: [9B2F0C1E-7A34-4D6B-8C5D-0123456789AB], invalid: [9b2f0c1e-7a34-1d6b-8c5d-0123456789ab, a]}
isbn: {schema: {type: string, format: isbn}, unknown: [a]}
notIsbn: {schema: {type: string, not: {format: isbn}}, valid: [a]}
madeUp: {schema: {type: string, format: made-up}, valid: [a]}

# Maps and lists, after defaults
needs:
  schema: {type: object, required: [name, level], properties: {name: {type: string}, level: {type: integer, default: 1}}}
  valid: [{name: ""}, {name: a, other: 1}]
  invalid: [{}, {level: 2}]
source:
  schema: {type: object, oneOf: [{required: [git]}, {required: [bucket]}], properties: {git: {type: string}, bucket: {type: string}}}
  valid: [{git: a}]
  invalid: [{}, {git: a, bucket: b}]
weights:
  schema: {type: object, maxProperties: 2, additionalProperties: {type: integer, minimum: 0}}
  valid: [{a: 0, b: 1}]
  invalid: [{a: -1}, {a: 1, b: 1, c: 1}]
tags:
  schema: {type: array, minItems: 1, maxItems: 2, x-kubernetes-list-type: set, items: {type: string}}
  valid: [[a, b]]
  invalid: [[], [a, a], [a, b, c]]
ports:
  schema: &ports
    type: array
    maxItems: 8
    x-kubernetes-list-type: map
    x-kubernetes-list-map-keys: [port, protocol]
    items:
      type: object
      required: [port]
      properties:
        port: {type: integer}
        protocol: {type: string, default: TCP}
        name: {type: string, maxLength: 3}
        id: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf}]}
  valid: [[{port: 1}, {port: 1, protocol: UDP}]]
  invalid: [[{port: 1}, {port: 1, protocol: TCP}], [{name: a}]]
template:
  schema: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
  valid:
  - {apiVersion: v1, kind: Pod, spec: 1}
  - {apiVersion: v1, kind: Pod, metadata: {name: A_b, finalizers: [hold], managedFields: [{operation: Apply}]}}
  invalid:
  - {kind: Pod}
  - {apiVersion: v1, kind: Pod-}
  - {apiVersion: a/b/c, kind: Pod}
  - {apiVersion: v1, kind: Pod, metadata: {labels: {a: b c}}}
  - {apiVersion: v1, kind: Pod, metadata: {name: a/b}}
  - {apiVersion: v1, kind: Pod, metadata: {generateName: a/b}}
  - {apiVersion: v1, kind: Pod, metadata: {namespace: a.b}}
  - {apiVersion: v1, kind: Pod, metadata: {generation: -1}}
  - {apiVersion: v1, kind: Pod, metadata: {finalizers: [a b]}}
  - {apiVersion: v1, kind: Pod, metadata: {ownerReferences: [{name: a}]}}
  - {apiVersion: v1, kind: Pod, metadata: {managedFields: [{manager: a}]}}
  - {apiVersion: v1, kind: Pod, metadata: {managedFields: [{operation: Apply, fieldsType: Other}]}}
nulled:
  schema: {type: object, properties: {a: {type: integer}, b: {type: integer}}}
  stored: {a: 1}
  valid: [{a: 1, b: 2}]
  pruned: [{a: 1, b: null}]

# CEL
range:
  schema:
    type: object
    properties: {min: {type: integer}, max: {type: integer, default: 3}}
    x-kubernetes-validations: [{rule: self.min <= self.max}]
  valid: [{min: 3}, {min: 4, max: 4}]
  invalid: [{min: 4}, {max: 1}]
escaped:
  schema:
    type: object
    properties: {max-age: {type: integer}, namespace: {type: string}, note: {type: string, nullable: true}}
    x-kubernetes-validations: [{rule: "has(self.max__dash__age) == has(self.__namespace__) && !has(self.note)"}]
  valid: [{}, {max-age: 1, namespace: a, note: null}]
  invalid: [{max-age: 1}, {note: a}]
optional:
  schema:
    type: object
    properties: {tls: {type: object, properties: {port: {type: integer}}}}
    x-kubernetes-validations: [{rule: "self.?tls.port.orValue(443) > 100"}]
  valid: [{}, {tls: {}}]
  invalid: [{tls: {port: 1}}]
names:
  schema:
    type: array
    maxItems: 8
    items: {type: object, properties: {name: {type: string, maxLength: 9}}}
    x-kubernetes-validations:
    - rule: self.all(a, self.exists_one(b, a.name == b.name))
    - rule: "!('root' in self.map(a, a.name)) && self.filter(a, a.name.startsWith('x')).size() < 2"
  valid: [[], [{name: a}, {name: x}]]
  invalid: [[{name: a}, {name: a}], [{name: root}], [{name: x1}, {name: x2}], [{}]]
shares:
  schema:
    type: object
    maxProperties: 8
    additionalProperties: {type: number}
    x-kubernetes-validations: [{rule: "'a' in self && size(self) < 3 && self.map(key, self[key]).sum() <= 1.0"}]
  valid: [{a: 1}, {a: 0.5, b: 0.5}]
  invalid: [{b: 1}, {a: 1, b: 0.5}, {a: 0, b: 0, c: 0}]
timeout:
  schema: {x-kubernetes-int-or-string: true, x-kubernetes-validations: [{rule: "type(self) == int ? self > 0 : self.endsWith('s')"}]}
  valid: [1, 1s]
  invalid: [0, 1m]
words:
  schema: {type: string, maxLength: 20, x-kubernetes-validations: [{rule: "self.lowerAscii() == self && self.split('/').size() <= 2 && self.matches('^\\\\D+$') && size(self) < 5"}]}
  valid: [ä/öü]
  invalid: [A, a//, a1, abcde]
every:
  schema: {type: string, maxLength: 20, x-kubernetes-validations: [{rule: "duration(self) >= duration('1m')"}]}
  valid: [60s, 0.5h]
  invalid: [59s, -1h, 1d]
period:
  schema:
    type: object
    properties: {from: {type: string, format: date-time}, to: {type: string, format: date-time}, least: {type: string, format: duration, default: 1h}}
    x-kubernetes-validations: [{rule: "self.to - self.from >= self.least && self.from > timestamp('2020-01-01T00:00:00Z')"}]
  valid: [{from: "2024-01-01T02:00:00+02:00", to: "2024-01-01T01:00:00Z"}]
  invalid: [{from: "2024-01-01T00:00:00Z", to: "2024-01-01T02:00:00+02:00"}, {from: "2019-01-01T00:00:00Z", to: "2024-01-01T00:00:00Z"}]
memory:
  schema: {type: string, maxLength: 20, x-kubernetes-validations: [{rule: "isQuantity(self) && quantity(self).isLessThan(quantity('1Gi'))"}]}
  valid: [1G, 1023Mi]
  invalid: [1024Mi, 1GB, 2e9]
upstream:
  schema: {type: string, maxLength: 99, x-kubernetes-validations: [{rule: "isURL(self) && url(self).getScheme() == 'https' && url(self).getHostname() != 'a'"}]}
  valid: ["https://b:1/a", "https://[::1]/"]
  invalid: ["http://b", "https://a:1", b]
address:
  schema: {type: string, maxLength: 50, x-kubernetes-validations: [{rule: "isCIDR(self) || ip(self).family() == 4"}]}
  valid: [10.0.0.1, "::/64"]
  invalid: ["::1", 10.0.0.0/33, 010.0.0.1]
sorted:
  schema: {type: array, maxItems: 8, items: {type: integer}, x-kubernetes-validations: [{rule: "self.isSorted() && sets.contains([1, 2, 3], self)"}]}
  valid: [[1, 3]]
  invalid: [[2, 1], [4]]
strings:
  schema:
    type: string
    maxLength: 20
    x-kubernetes-validations:
    - rule: self.trim().upperAscii().substring(1) != 'A'
    - rule: self.replace('b', 'c') != 'cc'
    - rule: "!self.contains('.') || self.indexOf('.') == self.lastIndexOf('.') && self.charAt(1) == '.'"
  valid: [bd, ö.b]
  invalid: [" öa", bc, ö.., ab.]
joined:
  schema: {type: array, maxItems: 8, items: {type: string, maxLength: 9}, x-kubernetes-validations: [{rule: "size(self.join('-')) < 4"}]}
  valid: [[a, b]]
  invalid: [[a, bc]]
lists:
  schema:
    type: array
    maxItems: 8
    items: {type: integer}
    x-kubernetes-validations:
    - rule: "!sets.intersects(self, [7]) && !sets.equivalent(self, [5, 6])"
  valid: [[3, 4], [5]]
  invalid: [[7], [6, 5, 5]]
converted:
  schema:
    type: string
    maxLength: 20
    x-kubernetes-validations:
    - rule: "!isIP(self) && (double(int(self)) != 2.0 || quantity(self).compareTo(quantity('2000m')) != 0 || quantity(self).isGreaterThan(quantity('2')))"
  valid: ["1"]
  invalid: [10.0.0.1, "2"]
lacking:
  schema: {type: string, maxLength: 20, x-kubernetes-validations: [{rule: "self.findAll('a').size() == 1"}]}
  valid: [a]
  unknown: [b]
swallowed:
  schema: {type: number, x-kubernetes-validations: [{rule: "[string(self) == '1.5'].exists(it, it) || self > 9.0"}]}
  valid: [1.5]
  unknown: [2.5]

# Transition rules
newId: {schema: &fixed {type: string, maxLength: 9, x-kubernetes-validations: [{rule: self == oldSelf}]}, valid: [a]}
id: {schema: *fixed, stored: a, valid: [a], invalid: [b]}
epoch: {schema: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}, stored: 5, valid: [6], invalid: [4]}
firstEpoch:
  schema: {type: integer, x-kubernetes-validations: [{rule: "oldSelf.hasValue() || self == 1", optionalOldSelf: true}]}
  valid: [1]
  invalid: [2]
fixedSet:
  schema: {type: array, maxItems: 8, x-kubernetes-list-type: set, items: {type: string, maxLength: 9}, x-kubernetes-validations: [{rule: self == oldSelf}]}
  stored: [a, b]
  valid: [[b, a]]
  invalid: [[a, b, c]]
fixedMap:
  schema:
    type: object
    properties: {a: {type: integer}, b: {type: integer, default: 2}, c: {type: integer}}
    x-kubernetes-validations: [{rule: self == oldSelf}]
  stored: {a: 1}
  valid: [{a: 1, b: 2}]
  invalid: [{a: 2, b: 2}, {a: 1, b: 2, c: 3}]
movedPorts:
  schema: *ports
  stored: [{port: 1, protocol: TCP, id: 1}]
  valid: [[{port: 2, id: 2}, {port: 1, protocol: TCP, id: 1}]]
  invalid: [[{port: 1, protocol: TCP, id: 2}]]

# Ratcheting: what is stored stays valid until it changes
oldPorts:
  schema: *ports
  stored: [{port: 1, protocol: TCP, name: long}]
  valid: [[{port: 2}, {port: 1, protocol: TCP, name: long, id: 1}]]
  invalid: [[{port: 1, protocol: TCP, name: longer}]]
oldRepeats:
  schema: {type: array, x-kubernetes-list-type: set, items: {type: string}}
  stored: [a, a]
  valid: [[a, a, b, b]]
oldItems:
  schema: {type: array, items: {type: string, maxLength: 3}}
  stored: [long]
  valid: [[long]]
  invalid: [[long, a]]
oldRule:
  schema:
    type: object
    properties: {min: {type: integer}, name: {type: string}}
    x-kubernetes-validations: [{rule: self.min > 0}]
  stored: {min: 0}
  valid: [{min: 1}]
  invalid: [{min: 0, name: a}]
