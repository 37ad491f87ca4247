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

      # Before the first sync, HeadcountHasNotSynced says the same.
      - alert: HeadcountCannotReadNamespace
        expr: headcount_namespace_synced == 0 and ignoring (namespace) headcount_synced == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot read the namespace {{ $labels.namespace }}"
          description: Its entries are left as they are, and other namespaces go on. The log has the cause.

      # Give the replicas of each installation a job of their own, or one's leader hides that another has none.
      - alert: HeadcountHasNoLeader
        expr: max by (job) (headcount_leader) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "No replica of {{ $labels.job }} holds the Lease"
          description: Nothing is published. The replicas' logs have the cause.

      # A standby leaves the registries alone, so only the leader's word counts. A leader that cannot write hands the
      # Lease on, so the alert goes by the job, and a new leader does not start the five minutes again.
      - alert: HeadcountRegistryIsFailing
        expr: |
          max by (job, registry) (
            headcount_registry_up and ignoring (registry) (headcount_leader == 1 and headcount_synced == 1)
          ) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job }} cannot keep {{ $labels.registry }} current"
          description: The registry holds old counts, and gets the newest once it answers. The log has the cause.

      - alert: HeadcountRefusesMassDelete
        expr: headcount_registry_spared > 0 and ignoring (registry) headcount_leader == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.registry }} keeps {{ $value }} Services that {{ $labels.instance }} does not see"
          description: Check the cluster and the selectors. If the Services are gone, run with --allow-mass-delete.

      - alert: HeadcountHasConflicts
        expr: headcount_registry_conflicts > 0 and ignoring (registry) headcount_leader == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Another owner holds {{ $value }} of {{ $labels.instance }}'s names in {{ $labels.registry }}"
          description: Their counts are not published there. The log names them.

      # Without the daemon, none of the alerts above can fire.
      - alert: HeadcountIsDown
        expr: absent(headcount_synced)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No Headcount daemon is being scraped
