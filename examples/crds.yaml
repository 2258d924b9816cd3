apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: backupschedules.db.example.com
spec:
  group: db.example.com
  names:
    categories: []
    kind: BackupSchedule
    plural: backupschedules
    shortNames: []
    singular: backupschedule
  scope: Namespaced
  versions:
  - additionalPrinterColumns: []
    name: v1
    schema:
      openAPIV3Schema:
        description: Auto-generated derived type for BackupScheduleSpec via `CustomResource`
        properties:
          spec:
            description: Regular backups of a database cluster.
            properties:
              cluster:
                description: The name of a DatabaseCluster in the same namespace.
                type: string
              destination:
                oneOf:
                - required:
                  - bucket
                - required:
                  - volume
                properties:
                  bucket:
                    properties:
                      url:
                        type: string
                    required:
                    - url
                    type: object
                  volume:
                    properties:
                      claim:
                        type: string
                    required:
                    - claim
                    type: object
                type: object
              keep:
                description: How many backups to keep. All are kept unless this is set.
                format: uint16
                maximum: 365.0
                minimum: 1.0
                nullable: true
                type: integer
              schedule:
                description: When to back up, in cron syntax.
                type: string
            required:
            - cluster
            - destination
            - schedule
            type: object
        required:
        - spec
        title: BackupSchedule
        type: object
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: databaseclusters.db.example.com
spec:
  group: db.example.com
  names:
    categories: []
    kind: DatabaseCluster
    plural: databaseclusters
    shortNames:
    - dbc
    singular: databasecluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.primary
      name: Primary
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Auto-generated derived type for DatabaseClusterSpec via `CustomResource`
        properties:
          spec:
            description: A replicated database.
            properties:
              config:
                default:
                  affinity: {}
                  synchronousCommit: 'On'
                properties:
                  affinity:
                    default: {}
                    properties:
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: Instances run only on nodes with these labels.
                        nullable: true
                        type: object
                    type: object
                  synchronousCommit:
                    default: 'On'
                    description: Whether a commit waits for a replica.
                    enum:
                    - 'On'
                    - 'Off'
                    - Local
                    type: string
                type: object
              instances:
                default: 3
                description: How many instances to run, the primary included.
                format: uint8
                maximum: 9.0
                minimum: 1.0
                type: integer
              storage:
                description: The size of each instance's volume.
                type: string
              version:
                description: The database's version, such as `17.2`.
                pattern: ^\d+\.\d+$
                type: string
            required:
            - storage
            - version
            type: object
          status:
            nullable: true
            properties:
              observedGeneration:
                format: int64
                nullable: true
                type: integer
              primary:
                description: The pod that takes writes.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: DatabaseCluster
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workerpools.jobs.example.com
spec:
  group: jobs.example.com
  names:
    kind: WorkerPool
    plural: workerpools
    singular: workerpool
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Auto-generated derived type for WorkerPoolSpec via `CustomResource`
        properties:
          spec:
            description: Workers that scale with the length of a queue.
            properties:
              env:
                additionalProperties:
                  type: string
                type: object
              image:
                type: string
              jobsPerWorker:
                description: How many waiting jobs call for one more worker.
                format: uint16
                maximum: 65535.0
                minimum: 1.0
                type: integer
              maxWorkers:
                description: The most workers to run.
                format: uint16
                maximum: 65535.0
                minimum: 0.0
                type: integer
              queue:
                description: The queue that the workers take jobs from.
                type: string
            required:
            - image
            - jobsPerWorker
            - maxWorkers
            - queue
            type: object
          status:
            nullable: true
            properties:
              phase:
                default: Unknown
                enum:
                - Idle
                - Working
                - Unknown
                type: string
              waitingJobs:
                format: uint64
                minimum: 0.0
                type: integer
            required:
            - waitingJobs
            type: object
        required:
        - spec
        title: WorkerPool
        type: object
    selectableFields:
    - jsonPath: .spec.queue
    served: true
    storage: true
    subresources:
      status: {}
