# Stored in each registry entry. Required with a registry. No two clusters may share one.
owner: ""
# An earlier owner, whose entries are taken over in place.
adoptFrom: ""

# Values of --registry. Unset means [kubernetes], or the registry of cnwan.settings. [] publishes nothing.
registries: null

# The namespaces to watch, each of which gets a Role. [] means all, with a ClusterRole.
namespaces: []
# Label selectors that narrow the namespaces and the Services.
namespaceSelector: ""
serviceSelector: ""
# Also watch Nodes, Namespaces, workloads, policies, Ingresses, routes and webhooks, for `why URL` and fuller explanations.
watchRelated: false

# How long a fall waits before it is published, such as 2m. The default is 60s.
window: ""
# Which endpoints to register: external, which is the default, pods or none.
addresses: ""
# The count's key in a registry's metadata. The default is `count`.
countKey: ""

# Any other flag of `headcount run`, such as --hold-zero or --heartbeat=30s.
extraArgs: []

cnwan:
  # The text of the CN-WAN operator's settings.yaml: --set-file cnwan.settings=settings.yaml
  settings: ""

api:
  # A Secret with the key `token`. Without one a token is generated, and kept across upgrades.
  existingSecret: ""
  # Serve the API with no token.
  allowAnonymous: false
  # A kubernetes.io/tls Secret, to serve HTTPS.
  tlsSecret: ""

dns:
  # Serve the zone on port 53 of the Service NAME-dns, over UDP and TCP.
  enabled: false
  zone: headcount.internal
  serviceType: ClusterIP
  serviceAnnotations: {}

etcd:
  # A Secret with the keys `username` and `password`.
  credentialsSecret: ""
  # A Secret with the key `ca.crt`.
  caSecret: ""
  # A kubernetes.io/tls Secret with a client certificate.
  clientSecret: ""

# `headcount steer`, in a Deployment of its own with no rights. It shares the values api, etcd, dns.zone, service.port,
# and those of the image and the pods.
steer:
  enabled: false
  # The fleet's store: fleet://HOST:PORT. Required when enabled.
  url: ""
  # After how long a silent cluster loses its weight, or "never".
  grace: 60s
  # Serve HAProxy's agent check on port 8471 of the Service NAME-steer. It carries no token.
  agent: false
  # Serve weighted DNS on port 53 of the Service NAME-steer-dns. It carries no token.
  dns: false
  replicas: 2
  serviceType: ClusterIP
  serviceAnnotations: {}
  resources:
    requests:
      cpu: 50m
      memory: 64Mi
  # Any other flag of `headcount steer`.
  extraArgs: []

# A ServiceMonitor of the Prometheus Operator, which scrapes the daemons with the API token.
serviceMonitor:
  enabled: false
  # What your Prometheus selects monitors by, such as {release: kube-prometheus-stack}.
  labels: {}
  # The default is Prometheus' own.
  interval: ""
  # The endpoint's tlsConfig. Required with api.tlsSecret.
  tlsConfig: {}

# A PrometheusRule with files/alerts.yml.
alerts:
  enabled: false
  labels: {}

# A ConfigMap with files/dashboard.json, labelled grafana_dashboard: "1" for Grafana's sidecar.
dashboard:
  enabled: false
  labels: {}

# Lets only these NetworkPolicy peers reach each port: by default the release's namespace, and with [] nobody.
networkPolicy:
  enabled: false
  # The API, the page and the metrics, and the EDS of `steer`.
  apiFrom: [{podSelector: {}}]
  dnsFrom: [{podSelector: {}}]
  agentFrom: [{podSelector: {}}]

# One replica writes, and all of them serve reads.
replicas: 2

image:
  # No image is published: build one with `cargo xtask image`, and push it where your cluster can pull it.
  repository: headcount
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Where pods have IPv6 addresses, use "[::]", which serves both families.
listenAddress: 0.0.0.0

service:
  type: ClusterIP
  port: 8470
  annotations: {}

serviceAccount:
  # For a cloud's workload identity.
  annotations: {}

resources:
  requests:
    cpu: 50m
    memory: 128Mi

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault

# For the credentials of Consul, AWS or Google.
env: []
envFrom: []
volumes: []
volumeMounts: []

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# In place of the default, which prefers different Nodes. One without a labelSelector gets that of its Deployment.
topologySpreadConstraints: []
