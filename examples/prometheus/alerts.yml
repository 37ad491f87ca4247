groups:
  - name: headcount
    rules:
      # An ExternalName Service, or one that has long been scaled to zero, is no outage. So the Service must have
      # backends that are not ready, or have had a ready one within a day.
      - alert: ServiceHasNoReadyBackend
        expr: |
          max by (namespace, service) (headcount_service_backends{state="ready"}) == 0
          and (
            max by (namespace, service) (headcount_service_backends{state="total"}) > 0
            or max by (namespace, service) (max_over_time(headcount_service_backends{state="ready"}[1d])) > 0
          )
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.service }} has no ready backend"
          description: "Run `headcount why {{ $labels.namespace }}/{{ $labels.service }}`."

      - alert: HeadcountViewIsStale
        expr: headcount_stale_seconds > 120
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has not heard from the API server for {{ $value | humanizeDuration }}"
          description: Its counts, targets and DNS answers are the last that it knew. Its log has the cause.

      - alert: HeadcountHasNotSynced
        expr: headcount_synced == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has not completed its first lists"
          description: It publishes nothing, and answers 503 and SERVFAIL. Its log has the cause.

      # A standby leaves the registries alone, so only the leader's word counts.
      - alert: HeadcountRegistryIsFailing
        expr: headcount_registry_up == 0 and ignoring (registry) (headcount_leader == 1 and headcount_synced == 1)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot keep {{ $labels.registry }} current"
          description: The registry holds old counts, and gets the newest once it answers. The log has the cause.

      # Without the daemon, none of the alerts above can fire.
      - alert: HeadcountIsDown
        expr: absent(headcount_synced)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No Headcount daemon is being scraped
