# Each value that is passed on has a word that starts with `given-`, which must reach the manifests.
owner: given-owner
registries: [kubernetes, "etcd://given-registry:2379"]
namespaces: [given-namespace]
namespaceSelector: given-namespace-selector
serviceSelector: given-service-selector
watchRelated: true
extraArgs: [--count-key=given-argument]
cnwan: {settings: given-settings}
api: {existingSecret: given-token, allowAnonymous: false, tlsSecret: given-tls}
dns: {enabled: true, zone: given-zone}
etcd: {credentialsSecret: given-login, caSecret: given-authority, clientSecret: given-client}
replicas: 3
image: {repository: given-repository, tag: given-tag, pullPolicy: Always}
imagePullSecrets: [{name: given-pull-secret}]
listenAddress: "[::]"
service: {type: NodePort, port: 80, annotations: {a: given-service-annotation}}
serviceAccount: {annotations: {a: given-account-annotation}}
resources: {limits: {example.com/given-resource: 1}}
podSecurityContext: {seLinuxOptions: {user: given-security-context}}
env: [{name: A, value: given-variable}]
envFrom: [{secretRef: {name: given-variables}}]
volumes: [{name: a, secret: {secretName: given-volume}}]
volumeMounts: [{name: a, mountPath: /given-mount}]
podAnnotations: {a: given-pod-annotation}
podLabels: {a: given-pod-label}
priorityClassName: given-priority
nodeSelector: {a: given-node}
tolerations: [{key: given-toleration}]
affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: given-affinity}]}}
