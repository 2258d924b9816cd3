# A hit and a near miss for each rule that needs only files. `Sketch` in e2e/rules.rs has the keys.
# With `object`, a case runs `impact` from `old` to `new`; with `old`, `diff`; otherwise `lint`.

# validity
invalid-name:
  hit: {spec: "scope: Global"}
  near-miss: {spec: "scope: Cluster"}
  says: 'the scope `Global` must be `Namespaced` or `Cluster`'
invalid-version:
  hit: {version: "storage: false"}
  near-miss: {version: "served: false"}
  says: 'exactly one version must be stored, and 0 are'
invalid-column:
  hit: {version: "additionalPrinterColumns: [{name: X, type: text, jsonPath: .spec.x}]"}
  near-miss: {version: "additionalPrinterColumns: [{name: X, type: string, jsonPath: .spec.x}]"}
  says: 'the printer column `X` needs a type among `boolean`, `date`, `integer`, `number`, `string`, not `text`'
invalid-conversion:
  hit: {spec: "conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: 'http://a.example'}}}"}
  near-miss: {spec: &webhook "conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: 'https://a.example'}}}"}
  says: 'conversion: the `url` must be https, with a host and no user, query or fragment'
malformed:
  hit: {x: "type: string, maxLength: '5'"}
  near-miss: {x: "type: string, maxLength: 5"}
  says: '`spec.x`: `maxLength` has `"5"` where an integer must be'
unknown-keyword:
  hit: {x: "type: string, const: a"}
  near-miss: {x: "type: string, example: a"}
  says: '`spec.x`: `const` is not a keyword of CRDs'
forbidden-keyword:
  hit: {x: "type: array, items: {type: string}, uniqueItems: true"}
  near-miss: {x: "type: array, items: {type: string}, uniqueItems: false"}
  says: '`spec.x`: `uniqueItems: true` is not supported'
not-structural:
  hit: {x: "nullable: true"}
  near-miss: {x: "x-kubernetes-int-or-string: true"}
  says: '`spec.x`: `type` must not be empty'
invalid-pattern:
  hit: {x: "type: string, pattern: '(?=a)'"}
  near-miss: {x: "type: string, pattern: '(?:a)'"}
  says: '`spec.x`: the pattern `(?=a)` is invalid: Go has no lookahead or lookbehind'
invalid-list-type:
  hit: {x: "type: array, items: {type: string, nullable: true}, x-kubernetes-list-type: set"}
  near-miss: {x: &set "type: array, items: {type: string}, x-kubernetes-list-type: set"}
  says: '`spec.x`: the items of a set or of a list of type `map` cannot be nullable'
invalid-default:
  hit: {x: "type: integer, maximum: 5, default: 6"}
  near-miss: {x: "type: integer, maximum: 5, default: 5"}
  says: '`spec.x`: the default `6` is invalid: it must be at most 5'
invalid-cel:
  hit: {x: "type: integer, x-kubernetes-validations: [{rule: self == 1.0}]"}
  near-miss: {x: "type: integer, x-kubernetes-validations: [{rule: self < 1.0}]"}
  says: '`spec.x`: the rule `self == 1.0` does not compile: `==` cannot be applied to (int, double)'
cel-too-costly:
  hit: {x: "type: array, items: {type: integer}, x-kubernetes-validations: [{rule: 'self.all(a, self.all(b, a <= b))'}]"}
  near-miss: {x: "type: array, maxItems: 9, items: {type: integer}, x-kubernetes-validations: [{rule: 'self.all(a, self.all(b, a <= b))'}]"}
  says: '`spec.x`: the rule `self.all(a, self.all(b, a <= b))` may cost more than 100 times the server''s budget'
not-checked:
  hit: {x: "type: number, default: 1.5, x-kubernetes-validations: [{rule: string(self) != ''}]"}
  near-miss: {x: "type: integer, default: 1, x-kubernetes-validations: [{rule: string(self) != ''}]"}
  says: '`spec.x`: the default `1.5` was not checked: `string(self) != ''''` needs `string` on (double)'
key-dropped:
  hit: {kubernetes: "1.30", version: &selectable "selectableFields: [{jsonPath: .spec.x}]"}
  near-miss: {kubernetes: "1.31", version: *selectable}
  says: '`selectableFields` is dropped, since it needs Kubernetes 1.31; a list with such a field selector gets 400'
needs-newer-kubernetes:
  hit: {x: "type: string, maxLength: 64, x-kubernetes-validations: [{rule: isIP(self)}]"}
  near-miss: {x: "type: string, maxLength: 64, x-kubernetes-validations: [{rule: isURL(self)}]"}
  says: '`spec.x`: the oldest Kubernetes that takes the CRD is 1.31, since the rule `isIP(self)` does not compile: `isIP` needs Kubernetes 1.31; the schema''s `format: ipv4`, `ipv6` or `cidr` works in every release'

# data-loss
name-conflict:
  hit: {sibling: "kind: Gadget, plural: gadgets, shortNames: [widget]"}
  near-miss: {sibling: "kind: Gadget, plural: gadgets, shortNames: [gdg]"}
  says: '`gadgets.example.com` has the name `widget` too; whichever is installed second is never served'
dead-column:
  hit: {version: "additionalPrinterColumns: [{name: X, type: string, jsonPath: .spec.y}]"}
  near-miss: {version: "additionalPrinterColumns: [{name: X, type: string, jsonPath: .metadata.labels.y}]"}
  says: 'the string column `X` shows `.spec.y`, but the schema has no `y` there; it is always empty'
dead-scale-path:
  hit: {status: &count "ready: {type: integer}", version: &scale "subresources: {status: {}, scale: {specReplicasPath: .spec.x, statusReplicasPath: .status.ready}}"}
  near-miss: {x: "type: integer", status: *count, version: *scale}
  says: '`scale` wants a value of type integer at `.spec.x`, which is of type string'
immutable-can-be-unset:
  hit: {x: "type: string, maxLength: 9, x-kubernetes-validations: [{rule: self == oldSelf}]"}
  near-miss: {x: "type: object, required: [a], properties: {a: {type: string, maxLength: 9}}"}
  says: '`spec.x`: `self == oldSelf` stands on an optional field; it can be removed, and then set to any value'
defaults-disagree:
  hit: {x: "type: object, default: {a: 0}, properties: {a: {type: integer, default: 3}}"}
  near-miss: {x: "type: object, default: {a: 3}, properties: {a: {type: integer, default: 3}}"}
  says: '`spec.x.a`: its default is `3`, and the default of `x` gives it `0`'
invalid-ca-bundle:
  hit: {spec: "conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: 'https://a.example', caBundle: Cg==}}}"}
  near-miss: {spec: *webhook}
  says: 'the `caBundle` is not a certificate in PEM; the CRD is never served'
empty-object:
  hit: {x: "type: object"}
  near-miss: {x: &free-form "type: object, x-kubernetes-preserve-unknown-fields: true"}
  says: '`spec.x`: the object declares no fields; whatever users put in it is pruned'
set-of-objects:
  hit: {x: "type: array, x-kubernetes-list-type: set, items: {type: object, x-kubernetes-map-type: atomic, properties: {a: {type: string}}}"}
  near-miss: {x: "type: array, x-kubernetes-list-type: atomic, items: {type: object, x-kubernetes-map-type: atomic, properties: {a: {type: string}}}"}
  says: '`spec.x`: the list is a set of objects; server-side apply fails once it has an item'
nested-values-pruned:
  hit: {x: "type: object, additionalProperties: true"}
  near-miss: {x: &map "type: object, additionalProperties: {type: string}"}
  says: '`spec.x`: the map''s values have no schema; objects in it are stored empty'
unstorable-value:
  hit: {x: "type: string, maxLength: 2, enum: [ab, abc]"}
  near-miss: {x: "type: string, maxLength: 3, enum: [ab, abc]"}
  says: '`spec.x`: `enum` lists `"abc"`, which the field''s own schema refuses; objects that use it are refused'
bare-yaml-word:
  hit: {x: "type: string, enum: [On, Auto]"}
  near-miss: {x: "type: string, enum: ['On', Auto]"}
  says: '`spec.x`: kubectl reads the bare `On` as a boolean; objects that use the word are refused or pruned'
cel-reads-optional-field:
  hit: {root: "x-kubernetes-validations: [{rule: self.spec == oldSelf.spec}]"}
  near-miss: {root: "required: [spec], x-kubernetes-validations: [{rule: self.spec == oldSelf.spec}]"}
  says: 'the rule `self.spec == oldSelf.spec` reads `oldSelf.spec`, `self.spec` without `has()`; it fails for objects that leave that out'
versions-disagree:
  hit: {x: &ab "type: object, properties: {a: {type: string}, b: {type: string}}", v2-x: &a "type: object, properties: {a: {type: string}}"}
  near-miss: {x: *ab, v2-x: *a, spec: *webhook}
  says: '`spec.x.b`: `v2` lacks this field of the storage version `v1`; a write through that version erases it'
crd-too-large:
  hit: {padding: 263000}
  near-miss: {padding: 260000}
  says: 'the CRD is 263410 bytes of JSON, over the limit of 262144 for annotations; `kubectl apply` without `--server-side` fails'

# compat
field-removed:
  old: {x: *ab}
  hit: {x: *a}
  near-miss: {x: *map}
  says: '`spec.x.b`: the field (string) was removed; stored objects lose the value, and manifests that set it are refused'
unknown-fields-pruned:
  old: {x: *map}
  hit: {x: *a}
  near-miss: {x: *free-form}
  says: '`spec.x.*`: `additionalProperties` was removed; stored objects lose every key here that is not declared'
field-added:
  old: {x: *a}
  hit: {x: *ab}
  near-miss: {x: *map}
  says: '`spec.x.b`: the field (string) was added'
merge-changed:
  old: {x: &list "type: array, items: {type: string}"}
  hit: {x: *set}
  near-miss: {x: &atomic "type: array, items: {type: string}, x-kubernetes-list-type: atomic"}
  says: '`spec.x`: the list type changed from `atomic` to `set`; server-side apply now merges it differently, and duplicates are refused'
embedded-resource-changed:
  old: {x: "type: object, x-kubernetes-embedded-resource: true, properties: {a: {type: string}}"}
  hit: {x: *a}
  near-miss: {x: *free-form}
  says: '`spec.x`: it is no longer an embedded resource; its `apiVersion`, `kind` and `metadata` are pruned'
required-added:
  old: {x: *a}
  hit: {x: "type: object, required: [b], properties: {a: {type: string}, b: {type: string}}"}
  near-miss: {x: &new-default "type: object, required: [b], properties: {a: {type: string}, b: {type: string, default: c}}"}
  says: '`spec.x.b`: a required field was added; objects without it are refused'
default-added:
  old: {x: *a}
  hit: {x: "type: object, properties: {a: {type: string, default: c}}"}
  near-miss: {x: *new-default}
  says: '`spec.x.a`: the default `"c"` was added; objects that leave the field out now get that value'
default-changed:
  old: {x: "type: number, default: 1"}
  hit: {x: "type: number, default: 2"}
  near-miss: {x: "type: number, default: 1.0"}
  says: '`spec.x`: the default changed from `1` to `2`; manifests that leave the field out get another value'
nullable-changed:
  old: {x: "type: array, items: {type: string, nullable: true}"}
  hit: {x: *list}
  near-miss: {x: "type: array, items: {type: string, nullable: true}, nullable: false"}
  says: '`spec.x[*]`: it is no longer nullable; objects with null here are refused'
type-changed:
  old: {x: "type: integer"}
  hit: {x: "type: string"}
  near-miss: {x: "type: number"}
  says: '`spec.x`: the type changed from integer to string; objects with a value of the old type are refused'
enum-narrowed:
  old: {x: "type: string, enum: [a, b]"}
  hit: {x: "type: string, enum: [a, c]"}
  near-miss: {x: "type: string, enum: [c, b, a]"}
  says: '`spec.x`: `enum` lost `"b"` and gained `"c"`, which may be a rename; objects with `"b"` are refused'
bound-tightened:
  old: {x: "type: integer, maximum: 1000"}
  hit: {x: "type: integer, maximum: 999"}
  near-miss: {x: "type: integer, maximum: 1001, exclusiveMaximum: true"}
  says: '`spec.x`: `maximum` changed from `1000` to `999`; objects with a higher value are refused'
pattern-narrowed:
  old: {x: "type: string, pattern: '^[a-z0-9]+$'"}
  hit: {x: "type: string, pattern: '^[a-z][a-z0-9]*$'"}
  near-miss: {x: "type: string, pattern: '^\\w+$'"}
  says: '`spec.x`: `pattern` changed from `^[a-z0-9]+$` to `^[a-z][a-z0-9]*$`; objects with a string such as `"0"` are refused'
format-narrowed:
  old: {x: "type: string, format: uuid4"}
  hit: {x: "type: string, format: uuid5"}
  near-miss: {x: "type: string, format: uuid"}
  says: '`spec.x`: `format` changed from `uuid4` to `uuid5`; objects with a string that is no `uuid5` are refused'
validation-lost:
  old: {x: "type: string, maxLength: 5"}
  hit: {x: "type: string"}
  near-miss: {x: "type: string, maxLength: 6"}
  says: '`spec.x`: `maxLength: 5` was removed; the server no longer checks this'
widened:
  old: {x: "type: string, maxLength: 5"}
  hit: {x: "type: string, maxLength: 6"}
  near-miss: {x: "type: string, maxLength: 4"}
  says: '`spec.x`: `maxLength` changed from `5` to `6`'
junctor-narrowed:
  old: {x: "type: object, properties: {a: {type: string}, b: {type: string}}, oneOf: [{required: [a]}, {required: [b]}]"}
  hit: {x: "type: object, properties: {a: {type: string}, b: {type: string}}, oneOf: [{required: [a]}]"}
  near-miss: {x: "type: object, properties: {a: {type: string}, b: {type: string}}, anyOf: [{required: [a]}, {required: [b]}]"}
  says: '`spec.x`: `oneOf` (`a`, `b`) became `oneOf` (`a`); objects that set `b` are refused'
cel-rule-added:
  old: {x: "type: integer, minimum: 1"}
  hit: {x: "type: integer, minimum: 1, x-kubernetes-validations: [{rule: self > 1}]"}
  near-miss: {x: "type: integer, minimum: 1, x-kubernetes-validations: [{rule: self > 0}]"}
  says: '`spec.x`: the CEL rule `self > 1` was added; objects like the witness are refused'
version-removed:
  old: {v2: "served: true"}
  hit: {}
  near-miss: {v2: "deprecated: true"}
  says: 'the served version `v2` was removed; its clients get 404, and server-side apply fails on objects whose `managedFields` name it'
version-unserved:
  old: {v2: "served: true"}
  hit: {v2: "served: false"}
  near-miss: {v2: "deprecated: true"}
  says: '`v2` is no longer served; its clients get 404'
version-lacks-fields:
  old: {x: *ab}
  hit: {x: *ab, v2-x: *a}
  near-miss: {x: *ab, v2-x: *ab}
  says: 'the new version `v2` lacks `spec.x.b`; a write through it erases them'
version-requires-field:
  old: {x: *ab}
  hit: {x: *ab, v2-x: "type: object, required: [b], properties: {a: {type: string}, b: {type: string, default: b}}"}
  near-miss: {x: *ab, v2-x: "type: object, properties: {a: {type: string}, b: {type: string, default: b}}"}
  says: '`spec.x.b`: the new version `v2` requires the field, which stored objects may lack; that version shows them without it, even if it has a default'
kubernetes-unknown:
  hit: {kubernetes: "1.34..1.99"}
  near-miss: {kubernetes: "1.37"}
  says: 'Kubernetes 1.99 is newer than we know, and is judged as 1.37'
version-changed:
  old: {}
  hit: {version: "deprecated: true"}
  near-miss: {version: "deprecated: false"}
  says: '`v1` is now deprecated'
storage-changed:
  old: {x: *ab, v2-x: *a}
  hit: {x: *ab, v2-x: *a, version: "storage: false", v2: "storage: true"}
  near-miss: {x: *ab, v2-x: *ab, version: "storage: false", v2: "storage: true"}
  says: '`spec.x.b`: storage moved from `v1` to `v2`, which does not keep this field; objects lose its value on their next write'
subresource-changed:
  old: {version: "subresources: {status: {}}"}
  hit: {}
  near-miss: {version: "subresources: {status: {}, scale: {specReplicasPath: .spec.count, statusReplicasPath: .status.count}}"}
  says: 'the `status` subresource was removed; writes to `/status` get 404'
selectable-field-removed:
  old: {x: *ab, version: "selectableFields: [{jsonPath: .spec.x.a}]"}
  hit: {x: *ab, version: "selectableFields: [{jsonPath: .spec.x.b}]"}
  near-miss: {x: *ab, version: "selectableFields: [{jsonPath: .spec.x.b}, {jsonPath: .spec.x.a}]"}
  says: '`.spec.x.a` is no longer selectable; lists with that field selector fail'
scope-changed:
  old: {}
  hit: {spec: "scope: Cluster"}
  near-miss: {spec: &short-name "names: {kind: Widget, plural: widgets, shortNames: [w]}"}
  says: 'the scope changed from `Namespaced` to `Cluster`; the server refuses the CRD update'
kind-changed:
  old: {}
  hit: {spec: "names: {kind: Gizmo, plural: widgets}"}
  near-miss: {spec: "names: {kind: Widget, plural: widgets, listKind: Widgets}"}
  says: 'the kind changed from `Widget` to `Gizmo`; the server refuses the CRD update'
name-removed:
  old: {spec: *short-name}
  hit: {}
  near-miss: {spec: "names: {kind: Widget, plural: widgets, shortNames: [wd, w]}"}
  says: 'the short name `w` was removed; `kubectl get w` no longer finds these objects'
name-added:
  old: {}
  hit: {spec: *short-name}
  near-miss: {spec: "names: {kind: Widget, plural: widgets, singular: widget}"}
  says: 'the short name `w` was added'
conversion-removed:
  old: {x: *ab, v2-x: *a, spec: *webhook}
  hit: {x: *ab, v2-x: *a}
  near-miss: {x: *ab, v2-x: *ab}
  says: 'the conversion strategy changed from `Webhook` to `None`; objects are no longer converted between versions that differ'
conversion-changed:
  old: {spec: *webhook}
  hit: {spec: "conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: 'https://b.example'}}}"}
  near-miss: {spec: *webhook, x: *a}
  says: 'the conversion webhook changed: `url` from `"https://a.example"` to `"https://b.example"`; whether it answers there is not checked, and conversions fail if it does not'
documentation-changed:
  old: {}
  hit: {x: "type: string, description: A name."}
  near-miss: {x: "type: string, description: ''"}
  says: '`spec.x`: the description changed'
crd-removed:
  old: {beside: gadgets}
  hit: {}
  near-miss: {plural: gizmos, beside: gadgets}
  says: 'the CRD was removed; uninstalling it deletes all its objects'
crd-renamed:
  old: {}
  hit: {plural: gizmos}
  near-miss: {beside: gadgets}
  says: 'the CRD was renamed from `widgets.example.com` to `gizmos.example.com`; stored objects stay behind under the old name'
crd-added:
  old: {}
  hit: {beside: gadgets}
  near-miss: {plural: gizmos}
  says: 'the CRD was added'

# impact
value-lost:
  old: {x: *ab}
  new: {x: *a}
  hit: {object: "x: {b: c}"}
  near-miss: {object: "x: {a: c}"}
  says: '`spec.x.b` of `a`: the value is lost'
value-changed:
  old: {}
  new: {x: "type: string, default: a"}
  hit: {object: ""}
  near-miss: {object: "x: b"}
  says: '`spec.x` of `a`: the stored value changes'
object-refused:
  old: {}
  new: {x: "type: string, maxLength: 2"}
  hit: {object: "x: abc"}
  near-miss: {object: "x: ab"}
  says: '`spec.x` of `a`: it must have at most 2 characters; the object cannot be created again, and an unrelated update is forgiven'
object-not-checked:
  old: {x: "type: number"}
  new: {x: "type: number, x-kubernetes-validations: [{rule: self < 1 || string(self) != ''}]"}
  hit: {object: "x: 1.5"}
  near-miss: {object: "x: 0.5"}
  says: '`spec.x` of `a`: not checked: `self < 1 || string(self) != ''''` needs `string` on (double)'

# convention
list-type-missing:
  hit: {status: "conditions: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}"}
  near-miss: {status: "conditions: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}, x-kubernetes-list-type: atomic}"}
  says: '`status.conditions`: the conditions are not a list of type `map`'
untyped-list:
  hit: {x: *list}
  near-miss: {x: *atomic}
  says: '`spec.x`: the list has no list type'
condition-shape:
  hit: {status: "conditions: {type: array, items: {type: object, properties: {type: {type: string}, status: {type: string}}}}"}
  near-miss: {status: "history: {type: array, items: {type: object, properties: {type: {type: string}, status: {type: string}}}}"}
  says: '`status.conditions`: the conditions lack `reason`, `message`, `lastTransitionTime`'
status-without-subresource:
  hit: {status: "phase: {type: string}"}
  near-miss: {status: "phase: {type: string}", version: "subresources: {status: {}}"}
  says: '`status`: it is not served as a subresource'
status-field-required:
  hit: {root: "properties: {status: {type: object, required: [door], properties: {phase: {type: string}, door: {type: string}}}}", version: "subresources: {status: {}}"}
  near-miss: {root: "properties: {status: {type: object, required: [door], properties: {phase: {type: string}, door: {type: string, default: a}}}}", version: "subresources: {status: {}}"}
  says: '`status`: a first patch of it is refused unless it has `door`'
imperative-field:
  hit: {x: "type: object, properties: {restartNow: {type: string}}"}
  near-miss: {x: "type: object, properties: {restartPolicy: {type: string}}"}
  says: '`spec.x.restartNow`: the name asks for an action, where a spec describes a state'
boolean-field:
  hit: {x: "type: boolean"}
  near-miss: {x: "type: string, enum: [Enabled, Disabled]"}
  says: '`spec.x`: it is a boolean'
float-field:
  hit: {x: "type: number"}
  near-miss: {x: "type: integer"}
  says: '`spec.x`: it is a float'
map-field:
  hit: {x: "type: object, additionalProperties: {type: object, properties: {a: {type: string}}}"}
  near-miss: {x: *map}
  says: '`spec.x`: it is a map'
unsigned-field:
  hit: {x: "type: integer, format: uint32"}
  near-miss: {x: "type: integer, format: int32, minimum: 0"}
  says: '`spec.x`: it is unsigned'

# conversion
conversion-not-checked:
  hit: {spec: *webhook, v2-x: "type: integer"}
  near-miss: {spec: *webhook, v2-x: "type: string, description: Other words."}
  says: 'the conversion webhook was not run: `v2` and `v1` take other values at `spec.x`'
