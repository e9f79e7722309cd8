# SPDX-License-Identifier: GPL-2.0-only
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: skidless
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: skidless
  podMetricsEndpoints:
    - port: metrics
      interval: 30s
      relabelings:
        - targetLabel: job
          replacement: skidless
        - sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: instance
        # These are the agent's own, and would claim the node's services for it.
        - action: labeldrop
          regex: namespace|pod|container|endpoint
      # The service of a container is NAMESPACE/POD/CONTAINER.
      metricRelabelings:
        - sourceLabels: [service]
          regex: ([^/]+)/[^/]+/[^/]+
          targetLabel: namespace
        - sourceLabels: [service]
          regex: "[^/]+/([^/]+)/[^/]+"
          targetLabel: pod
        - sourceLabels: [service]
          regex: "[^/]+/[^/]+/([^/]+)"
          targetLabel: container
