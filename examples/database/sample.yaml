apiVersion: db.example.com/v1
kind: DatabaseCluster
metadata:
  name: orders
spec:
  version: "17.2"
  storage: 20Gi
  config:
    synchronousCommit: "Off"
    affinity:
      nodeSelector:
        disk: ssd
---
apiVersion: db.example.com/v1
kind: BackupSchedule
metadata:
  name: orders-nightly
spec:
  cluster: orders
  schedule: 0 3 * * *
  destination:
    volume:
      claim: backups
