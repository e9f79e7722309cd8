# SPDX-License-Identifier: GPL-2.0-only
# A whole configuration for Prometheus, to run as it is or to copy from.
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - "*.rules.yml"

scrape_configs:
  # The alerts and the dashboard know the agents by this name.
  - job_name: skidless
    # An agent on another host needs a "listen" address in its own file.
    static_configs:
      - targets: ["127.0.0.1:9731"]

    # For agents that have a certificate, and ask for ours or for a token:
    # scheme: https
    # tls_config: {ca_file: ca.pem, cert_file: prometheus.pem, key_file: prometheus.key}
    # authorization: {credentials_file: skidless.token}

    # On a Kubernetes node, the service of a container is NAMESPACE/POD/CONTAINER.
    metric_relabel_configs:
      - source_labels: [service]
        regex: ([^/]+)/[^/]+/[^/]+
        target_label: namespace
      - source_labels: [service]
        regex: "[^/]+/([^/]+)/[^/]+"
        target_label: pod
      - source_labels: [service]
        regex: "[^/]+/[^/]+/([^/]+)"
        target_label: container
