//! Recognizes Kubernetes' own types in a schema, by their fields.

use super::crd::{FieldPath, Schema, Step};

/// The fields of the types that CRDs often embed, up to Kubernetes 1.37. Those before the `;` have long
/// been there, and a project's own likeness of the type seldom has them all.
const TYPES: [&str; 21] = [
    "containers nodeName; activeDeadlineSeconds affinity automountServiceAccountToken dnsConfig dnsPolicy \
     enableServiceLinks ephemeralContainers evictionResponders hostAliases hostIPC hostNetwork hostPID hostUsers hostname \
     hostnameOverride imagePullSecrets initContainers nodeSelector os overhead preemptionPolicy priority priorityClassName \
     readinessGates resourceClaims resources restartPolicy runtimeClassName schedulerName schedulingGates schedulingGroup \
     securityContext serviceAccount serviceAccountName setHostnameAsFQDN shareProcessNamespace subdomain \
     terminationGracePeriodSeconds tolerations topologySpreadConstraints volumes workloadRef",
    "image imagePullPolicy workingDir; args command env envFrom lifecycle livenessProbe name ports readinessProbe \
     resizePolicy resources restartPolicy restartPolicyRules securityContext startupProbe stdin stdinOnce \
     targetContainerName terminationMessagePath terminationMessagePolicy tty volumeDevices volumeMounts",
    "downwardAPI hostPath projected; awsElasticBlockStore azureDisk azureFile cephfs cinder configMap csi emptyDir \
     ephemeral fc flexVolume flocker gcePersistentDisk gitRepo glusterfs image iscsi name nfs persistentVolumeClaim \
     photonPersistentDisk portworxVolume quobyte rbd scaleIO secret storageos vsphereVolume",
    "mountPath subPathExpr; bindMountOptions mountPropagation name readOnly recursiveReadOnly subPath",
    "configMapKeyRef fieldRef resourceFieldRef secretKeyRef; fileKeyRef",
    "configMapRef prefix secretRef;",
    "nodeAffinity podAffinity podAntiAffinity;",
    "effect tolerationSeconds; key operator value",
    "maxSkew whenUnsatisfiable; labelSelector matchLabelKeys minDomains nodeAffinityPolicy nodeTaintsPolicy topologyKey",
    "fsGroup sysctls; appArmorProfile fsGroupChangePolicy runAsGroup runAsNonRoot runAsUser seLinuxChangePolicy \
     seLinuxOptions seccompProfile supplementalGroups supplementalGroupsPolicy windowsOptions",
    "capabilities procMount; allowPrivilegeEscalation appArmorProfile privileged readOnlyRootFilesystem runAsGroup \
     runAsNonRoot runAsUser seLinuxOptions seccompProfile windowsOptions",
    "exec httpGet tcpSocket successThreshold; failureThreshold grpc initialDelaySeconds periodSeconds \
     terminationGracePeriodSeconds timeoutSeconds",
    "postStart preStop; stopSignal",
    "accessModes dataSource volumeName; dataSourceRef resources selector storageClassName volumeAttributesClassName \
     volumeMode",
    "clusterIP externalName healthCheckNodePort; allocateLoadBalancerNodePorts clusterIPs externalIPs \
     externalTrafficPolicy internalTrafficPolicy ipFamilies ipFamilyPolicy loadBalancerClass loadBalancerIP \
     loadBalancerSourceRanges ports publishNotReadyAddresses selector sessionAffinity sessionAffinityConfig \
     trafficDistribution type",
    "backoffLimit manualSelector; activeDeadlineSeconds backoffLimitPerIndex completionMode completions managedBy \
     maxFailedIndexes parallelism podFailurePolicy podReplacementPolicy scheduling selector successPolicy suspend template \
     ttlSecondsAfterFinished",
    "policies selectPolicy stabilizationWindowSeconds; tolerance",
    "external object pods resource; containerResource type",
    "limits requests; claims",
    "key name optional;",
    "hostname ip ports; ipMode",
];

/// Whether the path leads through a field of a type that both schemas have there. A field that
/// Kubernetes does not have is the project's own, and so is a type that was trimmed or replaced.
pub fn has(old: &Schema, new: &Schema, path: &FieldPath) -> bool {
    let mut holders = old.along(path).zip(new.along(path)).zip(path.steps());
    holders.any(|((old, new), step)| match step {
        Step::Field(name) => TYPES.iter().any(|fields| is_a_field_of(fields, [old, new], name)),
        _ => false,
    })
}

fn is_a_field_of(fields: &str, [old, new]: [&Schema; 2], name: &str) -> bool {
    let (marks, others) = fields.split_once(';').unwrap_or_default();
    let is_known =
        |name: &str| marks.split(' ').chain(others.split_whitespace()).any(|own| own == name);
    marks.split(' ').all(|mark| old.field(mark).and(new.field(mark)).is_some())
        && is_known(name)
        && old.properties.keys().all(|own| is_known(own))
}
