apiVersion: v2
name: node-set-operator
description: The CRD of the node-set example, with its conversion webhook
version: 0.1.0
