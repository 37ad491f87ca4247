# What the release published, and was asked about. Every address is made up.
---
apiVersion: v1
kind: Service
metadata:
  namespace: shop
  name: web
  uid: 00000000-0000-4000-8000-000000000001
  labels: {app: web}
  annotations: {profile: video, tier: "true"}
spec:
  selector: {app: web}
  clusterIP: 10.96.0.10
  externalIPs: [203.0.113.7, "2001:db8::7"]
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {namespace: shop, name: web, labels: {kubernetes.io/service-name: web}}
addressType: IPv4
ports: [{name: http, port: 8080}]
endpoints:
  - addresses: [10.0.0.1]
    hostname: web-0
    nodeName: node-1
    zone: zone-a
    targetRef: {kind: Pod, namespace: shop, name: web-0, uid: web-0}
  - {addresses: [10.0.0.2]}
  - {addresses: [10.0.0.3], conditions: {ready: false}}
---
apiVersion: v1
kind: Service
metadata:
  namespace: shop
  name: idle
  uid: 00000000-0000-4000-8000-000000000002
spec:
  selector: {app: wbe}
  externalIPs: [203.0.113.8]
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: v1
kind: Service
metadata:
  namespace: shop
  name: internal
  uid: 00000000-0000-4000-8000-000000000003
spec:
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {namespace: shop, name: internal, labels: {kubernetes.io/service-name: internal}}
addressType: IPv4
ports: [{name: http, port: 8080}]
endpoints:
  - {addresses: [10.0.1.1]}
---
apiVersion: v1
kind: Service
metadata:
  namespace: shop
  name: odd
  uid: 00000000-0000-4000-8000-000000000004
  annotations: {sign: "="}
spec:
  externalIPs: [203.0.113.9]
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {namespace: shop, name: odd, labels: {kubernetes.io/service-name: odd}}
addressType: IPv4
ports: [{name: http, port: 8080}]
endpoints:
  - {addresses: [10.0.2.1]}
---
apiVersion: v1
kind: Service
metadata:
  namespace: shop
  name: payments
  uid: 00000000-0000-4000-8000-000000000005
spec:
  type: ExternalName
  externalName: pay.example.com
---
apiVersion: v1
kind: Service
metadata:
  namespace: blog
  name: posts
  uid: 00000000-0000-4000-8000-000000000006
spec:
  clusterIP: None
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {namespace: blog, name: posts, labels: {kubernetes.io/service-name: posts}}
addressType: IPv4
ports: [{name: http, port: 8080}]
endpoints:
  - {addresses: [10.0.3.1]}
  - {addresses: [10.0.3.2]}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: shop
  name: web-0
  uid: web-0
  labels: {app: web}
  annotations: {prometheus.io/scrape: "true"}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: web, uid: web, controller: true}]
spec:
  nodeName: node-1
  containers: [{name: app, ports: [{name: http, containerPort: 8080}]}]
status:
  phase: Running
  podIP: 10.0.0.1
  podIPs: [{ip: 10.0.0.1}]
  hostIP: 192.0.2.1
  conditions: [{type: Ready, status: "True"}]
---
{apiVersion: v1, kind: Node, metadata: {name: node-1, labels: {topology.kubernetes.io/zone: zone-a}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {namespace: shop, name: web}
spec: {selector: {matchLabels: {app: web}}}
