webhook:
  enabled: true
  port: 8443
