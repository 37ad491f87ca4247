# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: an outage fires once however many daemons see it, and a dip or an idle Service does not
    interval: 1m
    input_series:
      - {series: 'headcount_service_backends{instance="a", namespace="shop", service="web", state="ready"}', values: 3 0x9}
      - {series: 'headcount_service_backends{instance="b", namespace="shop", service="web", state="ready"}', values: 3 0x9}
      - {series: 'headcount_service_backends{namespace="shop", service="crashing", state="ready"}', values: 0x10}
      - {series: 'headcount_service_backends{namespace="shop", service="crashing", state="total"}', values: 2x10}
      - {series: 'headcount_service_backends{namespace="shop", service="dip", state="ready"}', values: 3 3 3 3 0 0 3x4}
      - {series: 'headcount_service_backends{namespace="shop", service="idle", state="ready"}', values: 0x10}
      - {series: 'headcount_service_backends{namespace="shop", service="idle", state="total"}', values: 0x10}
    alert_rule_test:
      - eval_time: 5m
        alertname: ServiceHasNoReadyBackend
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, service: web}
            exp_annotations: {summary: shop/web has no ready backend, description: Run `headcount why shop/web`.}
          - exp_labels: {severity: critical, namespace: shop, service: crashing}
            exp_annotations: {summary: shop/crashing has no ready backend, description: Run `headcount why shop/crashing`.}

  - name: a view is stale after two minutes
    interval: 1m
    input_series:
      - {series: 'headcount_stale_seconds{instance="a"}', values: 0 60 120 180 0}
    alert_rule_test:
      - {eval_time: 2m, alertname: HeadcountViewIsStale, exp_alerts: []}
      - eval_time: 3m
        alertname: HeadcountViewIsStale
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a has not heard from the API server for 3m 0s
              description: Its counts, targets and DNS answers are the last that it knew. Its log has the cause.
      - {eval_time: 4m, alertname: HeadcountViewIsStale, exp_alerts: []}

  - name: only a synced leader reports a registry
    interval: 1m
    input_series:
      - {series: 'headcount_registry_up{instance="leader", registry="etcd://a:2379"}', values: 1 0x9}
      - {series: 'headcount_registry_up{instance="leader", registry="kubernetes"}', values: 1x10}
      - {series: 'headcount_leader{instance="leader"}', values: 1x10}
      - {series: 'headcount_synced{instance="leader"}', values: 1x10}
      - {series: 'headcount_registry_up{instance="standby", registry="etcd://a:2379"}', values: 0x10}
      - {series: 'headcount_leader{instance="standby"}', values: 0x10}
      - {series: 'headcount_synced{instance="standby"}', values: 1x10}
      - {series: 'headcount_registry_up{instance="starting", registry="etcd://a:2379"}', values: 0x10}
      - {series: 'headcount_leader{instance="starting"}', values: 1x10}
      - {series: 'headcount_synced{instance="starting"}', values: 0x10}
    alert_rule_test:
      - {eval_time: 5m, alertname: HeadcountRegistryIsFailing, exp_alerts: []}
      - eval_time: 6m
        alertname: HeadcountRegistryIsFailing
        exp_alerts:
          - exp_labels: {severity: critical, instance: leader, registry: "etcd://a:2379"}
            exp_annotations:
              summary: leader cannot keep etcd://a:2379 current
              description: The registry holds old counts, and gets the newest once it answers. The log has the cause.
      - eval_time: 6m
        alertname: HeadcountHasNotSynced
        exp_alerts:
          - exp_labels: {severity: critical, instance: starting}
            exp_annotations:
              summary: starting has not completed its first lists
              description: It publishes nothing, and answers 503 and SERVFAIL. Its log has the cause.
      - {eval_time: 6m, alertname: HeadcountIsDown, exp_alerts: []}
      - eval_time: 25m
        alertname: HeadcountIsDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No Headcount daemon is being scraped}
