{{- /* Answers what a chart asks about the cluster. `cluster.rs` appends the cluster's state. */ -}}

{{- /* In the place of `lookup API_VERSION KIND NAMESPACE NAME`. It prints JSON. */ -}}
{{- define "crd-check.lookup" -}}
  {{- $cluster := include "crd-check.cluster" . | fromJson -}}
  {{- $apiVersion := index . 0 -}}
  {{- $kind := index . 1 -}}
  {{- $namespace := index . 2 -}}
  {{- $name := index . 3 -}}
  {{- $found := list -}}
  {{- range $number, $object := $cluster.objects -}}
    {{- $isOfTheKind := and (eq $object.kind $kind) (eq (dir $object.apiVersion) (dir $apiVersion)) -}}
    {{- $isInThePlace := or (not $namespace) (has $object.namespace (list "" $namespace)) -}}
    {{- if and $isOfTheKind $isInThePlace (has $name (list "" $object.name)) -}}
      {{- $found = include (printf "crd-check.object.%d" $number) . | fromJson | append $found -}}
    {{- end -}}
  {{- end -}}
  {{- if and $cluster.isCrowded (not $found) -}}
    {{- $metadata := dict "name" (default "other" $name) "namespace" $namespace "labels" dict "annotations" dict -}}
    {{- $found = list (dict "apiVersion" $apiVersion "kind" $kind "metadata" $metadata "spec" dict "status" dict "data" dict) -}}
  {{- end -}}
  {{- if $name -}}
    {{- first $found | default dict | toJson -}}
  {{- else if or $found (eq $kind "CustomResourceDefinition") -}}
    {{- dict "apiVersion" $apiVersion "kind" (print $kind "List") "items" $found | toJson -}}
  {{- else -}}
    {}
  {{- end -}}
{{- end -}}

{{- /* In the place of `.Capabilities.APIVersions.Has API`. It prints `true` or `false`. */ -}}
{{- define "crd-check.has" -}}
  {{- $cluster := include "crd-check.cluster" . | fromJson -}}
  {{- $api := first . -}}
  {{- if has (splitList "/" $api | first) $cluster.builtInGroups -}}
    {{- regexMatch "(^|/)v[0-9]+(/|$)" $api -}}
  {{- else -}}
    {{- or $cluster.isCrowded (has $api $cluster.apis) -}}
  {{- end -}}
{{- end -}}

{{- /* `helm template --is-upgrade` leaves the revision at 1. */ -}}
{{- if .Release.IsUpgrade -}}
  {{- $_ := set .Release "Revision" 2 -}}
{{- end -}}
