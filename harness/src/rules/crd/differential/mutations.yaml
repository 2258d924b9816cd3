# What a mutation may put where. Each list has good values and bad ones.
keywords:
  type: [string, integer, number, boolean, object, array, "", "null", text]
  format: [date, date-time, duration, byte, uuid, ipv4, ipv6, cidr, mac, uri, email, hostname, int32, k8s-short-name, odd]
  nullable: [true, false]
  description: [text, ""]
  title: [text]
  default: [a, "", 0, 1, -1, 1.5, true, [], [a], [a, a], [1], {}, {a: 1}, {name: a}, [{}], 1h, "2024-01-01", 1.2.3.4]
  enum: [[a], [a, b], [1, 2], [true], [a, null], [], [{}], [[a]]]
  minimum: [0, 2, -1.5]
  maximum: [0, 10, 0.5]
  exclusiveMinimum: [true, false, 1]
  exclusiveMaximum: [true]
  multipleOf: [2, 0.5, 0, -1]
  minLength: [0, 2, -1]
  maxLength: [0, 1, 63, 4096, 1000000, -1]
  minItems: [1, 3]
  maxItems: [0, 1, 16, 1000, 100000, -1]
  minProperties: [1]
  maxProperties: [0, 8, 1000]
  uniqueItems: [true, false]
  required: [[a], [name], [], [name, name]]
  items: [{type: string}, {type: integer}, {}, {type: object}, [], [{type: string}], true, {type: string, nullable: true}]
  properties: [{}, {a: {type: string}}, {a: {}}, {metadata: {type: object}}, {kind: {type: integer}}, {name: {type: string, default: a}}]
  additionalProperties: [true, false, {}, {type: string}, {type: object}, {type: string, default: 1}]
  allOf: &branches
    - []
    - [{}]
    - [{required: [a]}, {required: [name]}]
    - [{type: integer}, {type: string}]
    - [{type: string}, {type: integer}]
    - [{anyOf: [{type: integer}, {type: string}]}]
    - [{minLength: 2}, {maximum: 0}]
    - [{properties: {a: {minLength: 1}}}]
    - [{properties: {spec: {required: [a]}}}]
    - [{items: {pattern: "("}}]
    - [{description: text}]
    - [{nullable: true}]
    - [{default: a}]
    - [{additionalProperties: false}]
    - [{x-kubernetes-validations: [{rule: "true"}]}]
  anyOf: *branches
  oneOf: *branches
  not: [{}, {required: [a]}, {type: string}, {enum: [a]}]
  const: [a]
  example: [a]
  $ref: ["", "#/a"]
  id: [a]
  definitions: [{}, {a: {type: string}}]
  dependencies: [{}, {a: [b]}]
  patternProperties: [{}, {a: {type: string}}]
  additionalItems: [false]
  x-kubernetes-int-or-string: [true, false]
  x-kubernetes-preserve-unknown-fields: [true, false]
  x-kubernetes-embedded-resource: [true, false]
  x-kubernetes-list-type: [atomic, set, map, ""]
  x-kubernetes-list-map-keys: [[name], [a], []]
  x-kubernetes-map-type: [atomic, granular, set]

definition:
  /metadata/labels: [{a: b}, {"a b": c}, {a: "-"}, {example.com/a: ""}, {a: 1}]
  /metadata/annotations: [{A/b: c}, {"": a}, {a/b/c: d}]
  /metadata/namespace: [default]
  /metadata/finalizers: [[example.com/a], ["a b"]]
  /spec/scope: [Cluster, namespaced, ""]
  /spec/names/kind: [Thing, thing, A-b, 1A, A_b, ""]
  /spec/names/singular: [thing, Thing, ""]
  /spec/names/listKind: [Things, "a b"]
  /spec/names/shortNames: [[a], [A], [a, a], [""]]
  /spec/names/categories: [[all], [a.b]]
  /spec/preserveUnknownFields: [true, false]
  /spec/conversion: [{}, {strategy: None}, {strategy: Webhook}, {strategy: None, webhook: {}}]
  /spec/versions/0/name: [v2beta1, V1, 1v, one, v1.0]
  /spec/versions/0/served: [false]
  /spec/versions/0/storage: [true, false]
  /spec/versions/0/deprecated: [true]
  /spec/versions/0/deprecationWarning: [old, "", "a\nb"]
  /spec/versions/0/subresources:
    - {status: {}}
    - {scale: {}}
    - {scale: {specReplicasPath: .spec.a, statusReplicasPath: .status.a}}
    - {scale: {specReplicasPath: .spec.a, statusReplicasPath: .status.a, labelSelectorPath: .metadata.a}}
  /spec/versions/0/selectableFields:
    [[{jsonPath: .spec.paused}], [{jsonPath: .spec}], [{jsonPath: ""}], [{jsonPath: spec.paused}], [{jsonPath: .spec.name}]]
  /spec/versions/0/additionalPrinterColumns:
    - [{name: A, type: string, jsonPath: ".spec.a["}]
    - [{name: A, type: date, jsonPath: a}]
    - [{name: A, type: object, jsonPath: .a}]
    - [{name: A, type: integer, format: int32, priority: -1, jsonPath: .a}]

pattern_pieces: >-
  a b . * + ? ( ) (?: (?i) (?P<n> (?<m> (?= [ ] [^ - ^ $ | { } {2} {2,} {,2} {3,1} {1001} \d \w \s \b \A \z \Z \1 \0 \.
  \- \/ \pL \p{Greek} \p{Odd} \x41 \x{41} \u0041 \Q \E \h \< [:alpha:] [:odd:] && ~~ \

# `@` stands for `self`, one of its fields, or another expression.
expressions:
  - "@ == oldSelf"
  - "@ == @"
  - "@ != null"
  - "@ > 0"
  - "@ <= 1.5"
  - "@ == 'a'"
  - "@ in ['a', 'b']"
  - "'a' in @"
  - "!@"
  - "@ && @"
  - "(@ ? true : @)"
  - "has(@)"
  - "has(@.name)"
  - "@.?name.orValue('') != 'a'"
  - "size(@) < 10"
  - "@.size() > 0"
  - "@ + @ == @"
  - "@ % 2 == 0"
  - "@[0] == 'a'"
  - "@['a'] != ''"
  - "@.startsWith('a')"
  - "@.contains(@)"
  - "@.matches('^[a-z]+$')"
  - "@.matches('(')"
  - "@.lowerAscii() == @"
  - "@.split(',').all(x, x.size() < 5)"
  - "@.replace('a', 'bb').size() < 9"
  - "@.substring(1).indexOf('a') < 0"
  - "@.trim().find('[0-9]+') == ''"
  - "@.join(',') != ''"
  - "@.all(x, x != '')"
  - "@.all(x, @.exists_one(y, x == y))"
  - "@.all(x, x.matches('^a+$'))"
  - "@.all(x, x in oldSelf)"
  - "@.all(k, v, v != null)"
  - "@.exists(x, x > 0)"
  - "@.filter(x, has(x.name)).size() < 3"
  - "@.map(x, x).size() > 0"
  - "@.isSorted()"
  - "@.sum() < 10"
  - "@.distinct().size() == @.size()"
  - "sets.contains(@, ['a'])"
  - "int(@) > 0"
  - "double(@) > 0.0"
  - "string(@) != ''"
  - "type(@) == string"
  - "duration(@) > duration('1s')"
  - "@ < timestamp('2030-01-01T00:00:00Z')"
  - "isURL(@) && url(@).getHost() != ''"
  - "isIP(@) || isCIDR(@)"
  - "quantity(@).isLessThan(quantity('1Gi'))"
  - "isSemver(@)"
  - "!format.dns1123Label().validate(@).hasValue()"
  - "'%s'.format([@]) != ''"
  - "'%d of %.2f'.format([@, 1.5]) != ''"
  - "'%x %s'.format([@, [@]]) != ''"
  - "'%z'.format([@]) != ''"
  - "[@, 1].size() > 0"
  - "!oldSelf.hasValue() || @ == oldSelf.value()"
  - "@"

rule_options:
  message: [text, " ", "a\nb"]
  messageExpression: ["'a'", "1", "'a' + string(self)", "self", " "]
  reason: [FieldValueForbidden, Odd, ""]
  fieldPath: [.name, .paused, "['paused']", paused, ".a[0]"]
  optionalOldSelf: [true, false]

# What a mutated object may hold.
values: [null, "", a, A b, "1", 0, 1, -1, 3, 100, 4294967296, 1.5, true, [], [a], [a, a], [1], [null], [{}], {}, {a: b},
  {a: {b: 1}}, {a: null}, 1h, "2024-01-01", "2024-01-01T00:00:00Z", 10.0.0.1, 50%]
