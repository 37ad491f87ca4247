# Prometheus with no Kubernetes credentials. It expects:
#
#   headcount run --token-file token --dns-listen 127.0.0.1:53
#
# Paths are relative to this file. See docs/discovery.md for the parameters and the labels.

rule_files:
  - alerts.yml

scrape_configs:
  # The daemon's own metrics, which the alerts read.
  - job_name: headcount
    # Keeps `namespace` and `service` those of the counted Service, whatever labels the target has.
    honor_labels: true
    authorization:
      credentials_file: token
    static_configs:
      - targets: ["127.0.0.1:8470"]

  # Every ready backend, at each Service port that is named `metrics`.
  - job_name: services
    http_sd_configs:
      - url: http://127.0.0.1:8470/sd/prometheus?port=metrics
        refresh_interval: 15s
        authorization:
          type: Bearer
          credentials_file: token
    relabel_configs:
      - source_labels: [__meta_kubernetes_namespace]
        target_label: namespace
      - source_labels: [__meta_kubernetes_service_name]
        target_label: service
      - source_labels: [__meta_kubernetes_pod_name]
        target_label: pod

  # Pods that ask to be scraped with prometheus.io/* annotations, ready or not.
  - job_name: annotated-pods
    http_sd_configs:
      - url: http://127.0.0.1:8470/sd/prometheus?role=all-pods&includeNotReady=true
        refresh_interval: 15s
        authorization:
          type: Bearer
          credentials_file: token
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_annotation_prometheus_io_scrape]
        regex: "true"
        action: keep
      - source_labels: [__meta_kubernetes_pod_annotation_prometheus_io_path]
        regex: (.+)
        target_label: __metrics_path__
      - source_labels: [__address__, __meta_kubernetes_pod_annotation_prometheus_io_port]
        regex: (\[.*\]|[^:]+)(?::\d+)?;(\d+)
        replacement: $1:$2
        target_label: __address__
      - source_labels: [__meta_kubernetes_namespace]
        target_label: namespace
      - source_labels: [__meta_kubernetes_pod_name]
        target_label: pod

  # One Service by DNS, from the daemon or from CoreDNS with skydns://. Prometheus asks the servers in /etc/resolv.conf.
  - job_name: web-by-dns
    dns_sd_configs:
      - names: [_metrics._tcp.web.shop.svc.headcount.internal]
        refresh_interval: 15s
