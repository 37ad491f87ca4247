# Every field that Headcount reads, in objects that a real API server accepts.
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {team: retail}}
---
apiVersion: v1
kind: Node
metadata: {name: node-a, labels: {topology.kubernetes.io/zone: zone-a}}
spec: {podCIDR: 198.51.100.0/24}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-1
  namespace: shop
  finalizers: [example.com/keep]
  labels: {tier: front, app: web, empty: ""}
  annotations: {note: "café \"au\" lait 🍵\n", headcount.dev/window: 5s}
  ownerReferences:
    - {apiVersion: v1, kind: ConfigMap, name: first, uid: uid-first}
    - {apiVersion: apps/v1, kind: ReplicaSet, name: web-rs, uid: uid-rs, controller: true}
spec:
  nodeName: node-a
  hostname: one
  subdomain: web
  hostNetwork: true
  restartPolicy: OnFailure
  schedulerName: packer
  serviceAccountName: robot
  readinessGates: [{conditionType: example.com/registered}]
  initContainers:
    - {name: migrate, image: migrate:1}
    - {name: proxy, image: proxy:2, restartPolicy: Always, ports: [{name: mesh, containerPort: 15001}]}
  containers:
    - name: app
      image: app:3
      env: [{name: PASSWORD, value: hunter2}]
      ports: [{name: http, containerPort: 8080}, {name: dns, containerPort: 53, protocol: UDP}]
    - {name: logs, image: logs:4}
status:
  phase: Running
  reason: Evicted
  message: low on memory
  hostIP: 192.0.2.1
  podIP: 198.51.100.1
  podIPs: [{ip: 198.51.100.1}, {ip: "2001:db8::1"}]
  conditions:
    - {type: Ready, status: "False", reason: ContainersNotReady, message: app is not ready}
    - {type: PodScheduled, status: "True"}
    - {type: example.com/registered, status: Unknown}
  containerStatuses:
    - {name: app, ready: false, restartCount: 7, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1, reason: Error}}}
    - {name: logs, ready: true, restartCount: 0, state: {running: {}}}
  initContainerStatuses:
    - {name: migrate, ready: false, restartCount: 1, state: {terminated: {exitCode: -1, reason: OOMKilled}}}
---
apiVersion: v1
kind: Pod
metadata: {name: web-2, namespace: shop}
spec: {containers: [{name: app, image: app:3}]}
status: {phase: Pending, nominatedNodeName: node-a}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec:
  type: LoadBalancer
  selector: {tier: front, app: web}
  clusterIP: 10.96.0.10
  clusterIPs: [10.96.0.10, "fd00:96::10"]
  ipFamilies: [IPv4, IPv6]
  ipFamilyPolicy: RequireDualStack
  externalIPs: [203.0.113.7]
  publishNotReadyAddresses: true
  ports:
    - {name: http, port: 80, targetPort: http, appProtocol: kubernetes.io/h2c}
    - {name: dns, port: 53, targetPort: 5353, protocol: UDP}
    - {name: plain, port: 9000, protocol: SCTP}
status:
  loadBalancer: {ingress: [{ip: 203.0.113.8}, {hostname: lb.example.com}]}
---
apiVersion: v1
kind: Service
metadata: {name: headless, namespace: shop}
spec: {clusterIP: None}
---
apiVersion: v1
kind: Service
metadata: {name: alias, namespace: shop}
spec: {type: ExternalName, externalName: db.example.com}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web-a, namespace: shop, labels: {kubernetes.io/service-name: web}}
addressType: IPv6
ports: [{name: http, port: 8080, appProtocol: http}, {name: all, protocol: UDP}]
endpoints:
  - addresses: ["2001:db8::1", "2001:db8::2"]
    conditions: {ready: false, serving: true, terminating: true}
    hostname: one
    nodeName: node-a
    zone: zone-a
    targetRef: {kind: Pod, namespace: shop, name: web-1, uid: uid-1}
  - {addresses: ["2001:db8::3"], targetRef: {}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 3
  selector:
    matchLabels: {app: web}
    matchExpressions: [{key: tier, operator: In, values: [front, edge]}]
  template:
    metadata: {labels: {app: web, tier: front}}
    spec: {containers: [{name: app, image: app:3, ports: [{containerPort: 8080}]}]}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: old, namespace: shop}
spec:
  template: {metadata: {labels: {app: old}}, spec: {containers: [{name: app, image: app:1}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: import, namespace: shop}
spec:
  parallelism: 4
  template: {metadata: {labels: {app: import}}, spec: {restartPolicy: Never, containers: [{name: app, image: app:1}]}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: nothing, namespace: shop}
spec: {minAvailable: 1}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: everything, namespace: shop}
spec: {policyTypes: [Ingress]}
