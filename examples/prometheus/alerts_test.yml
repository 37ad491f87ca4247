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
      - {series: 'headcount_registry_up{job="eu", instance="leader", registry="etcd://a:2379"}', values: 1 0x9}
      - {series: 'headcount_registry_up{job="eu", instance="leader", registry="kubernetes"}', values: 1x10}
      - {series: 'headcount_leader{job="eu", instance="leader"}', values: 1x10}
      - {series: 'headcount_synced{job="eu", instance="leader"}', values: 1x10}
      - {series: 'headcount_registry_up{job="eu", instance="standby", registry="etcd://a:2379"}', values: 0x10}
      - {series: 'headcount_leader{job="eu", instance="standby"}', values: 0x10}
      - {series: 'headcount_synced{job="eu", instance="standby"}', values: 1x10}
      - {series: 'headcount_registry_up{job="us", instance="starting", registry="etcd://a:2379"}', values: 0x10}
      - {series: 'headcount_leader{job="us", instance="starting"}', values: 1x10}
      - {series: 'headcount_synced{job="us", instance="starting"}', values: 0x10}
    alert_rule_test:
      - {eval_time: 5m, alertname: HeadcountRegistryIsFailing, exp_alerts: []}
      - eval_time: 6m
        alertname: HeadcountRegistryIsFailing
        exp_alerts:
          - exp_labels: {severity: critical, job: eu, registry: "etcd://a:2379"}
            exp_annotations:
              summary: eu cannot keep etcd://a:2379 current
              description: The registry holds old counts, and gets the newest once it answers. The log has the cause.
      - eval_time: 6m
        alertname: HeadcountHasNotSynced
        exp_alerts:
          - exp_labels: {severity: critical, job: us, instance: starting}
            exp_annotations:
              summary: starting has not completed its first lists
              description: It publishes nothing, and answers 503 and SERVFAIL. Its log has the cause.
      - {eval_time: 6m, alertname: HeadcountIsDown, exp_alerts: []}
      - eval_time: 25m
        alertname: HeadcountIsDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No Headcount daemon is being scraped}

  - name: a registry that no leader can write fires though the Lease changes hands, and one that a new leader can does not
    interval: 1m
    input_series:
      - {series: 'headcount_registry_up{job="eu", instance="a", registry="etcd://a:2379"}', values: 0x10}
      - {series: 'headcount_registry_up{job="eu", instance="b", registry="etcd://a:2379"}', values: 0x10}
      - {series: 'headcount_registry_up{job="eu", instance="a", registry="kubernetes"}', values: 0x10}
      - {series: 'headcount_registry_up{job="eu", instance="b", registry="kubernetes"}', values: 0 0 0 1x7}
      - {series: 'headcount_leader{job="eu", instance="a"}', values: 1 1 1 0x7}
      - {series: 'headcount_leader{job="eu", instance="b"}', values: 0 0 0 1x7}
      - {series: 'headcount_synced{job="eu", instance="a"}', values: 1x10}
      - {series: 'headcount_synced{job="eu", instance="b"}', values: 1x10}
    alert_rule_test:
      - eval_time: 5m
        alertname: HeadcountRegistryIsFailing
        exp_alerts:
          - exp_labels: {severity: critical, job: eu, registry: "etcd://a:2379"}
            exp_annotations:
              summary: eu cannot keep etcd://a:2379 current
              description: The registry holds old counts, and gets the newest once it answers. The log has the cause.

  - name: spared Services and conflicts fire for the leader, and not for a standby that once led
    interval: 1m
    input_series:
      - {series: 'headcount_leader{instance="leader"}', values: 1x20}
      - {series: 'headcount_leader{instance="standby"}', values: 0x20}
      - {series: 'headcount_registry_spared{instance="leader", registry="etcd://a:2379"}', values: 200x20}
      - {series: 'headcount_registry_spared{instance="leader", registry="kubernetes"}', values: 0x20}
      - {series: 'headcount_registry_spared{instance="standby", registry="etcd://a:2379"}', values: 200x20}
      - {series: 'headcount_registry_conflicts{instance="leader", registry="etcd://a:2379"}', values: 2x20}
      - {series: 'headcount_registry_conflicts{instance="leader", registry="kubernetes"}', values: 0x20}
      - {series: 'headcount_registry_conflicts{instance="standby", registry="etcd://a:2379"}', values: 2x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: HeadcountRefusesMassDelete, exp_alerts: []}
      - eval_time: 5m
        alertname: HeadcountRefusesMassDelete
        exp_alerts:
          - exp_labels: {severity: warning, instance: leader, registry: "etcd://a:2379"}
            exp_annotations:
              summary: etcd://a:2379 keeps 200 Services that leader does not see
              description: Check the cluster and the selectors. If the Services are gone, run with --allow-mass-delete.
      - {eval_time: 14m, alertname: HeadcountHasConflicts, exp_alerts: []}
      - eval_time: 15m
        alertname: HeadcountHasConflicts
        exp_alerts:
          - exp_labels: {severity: warning, instance: leader, registry: "etcd://a:2379"}
            exp_annotations:
              summary: Another owner holds 2 of leader's names in etcd://a:2379
              description: Their counts are not published there. The log names them.

  - name: a job of standbys has no leader, and a failover or a standby beside a leader is quiet
    interval: 1m
    input_series:
      - {series: 'headcount_leader{job="eu", instance="a"}', values: 1 0x9}
      - {series: 'headcount_leader{job="eu", instance="b"}', values: 0x10}
      - {series: 'headcount_leader{job="us", instance="c"}', values: 1 1 0x8}
      - {series: 'headcount_leader{job="us", instance="d"}', values: 0 0 0 0 1x6}
    alert_rule_test:
      - {eval_time: 2m, alertname: HeadcountHasNoLeader, exp_alerts: []}
      - eval_time: 9m
        alertname: HeadcountHasNoLeader
        exp_alerts:
          - exp_labels: {severity: critical, job: eu}
            exp_annotations:
              summary: No replica of eu holds the Lease
              description: Nothing is published. The replicas' logs have the cause.

  - name: a namespace that cannot be read fires once the daemon serves the others
    interval: 1m
    input_series:
      - {series: 'headcount_synced{instance="a"}', values: 1x10}
      - {series: 'headcount_namespace_synced{instance="a", namespace="shop"}', values: 1x10}
      - {series: 'headcount_namespace_synced{instance="a", namespace="blog"}', values: 0x10}
      - {series: 'headcount_synced{instance="starting"}', values: 0x10}
      - {series: 'headcount_namespace_synced{instance="starting", namespace="shop"}', values: 0x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: HeadcountCannotReadNamespace, exp_alerts: []}
      - eval_time: 5m
        alertname: HeadcountCannotReadNamespace
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, namespace: blog}
            exp_annotations:
              summary: a cannot read the namespace blog
              description: Its entries are left as they are, and other namespaces go on. The log has the cause.
