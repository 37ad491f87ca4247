# A small cluster, cut down to the fields that matter. The manual's commands are run on it:
#
#   export HEADCOUNT_FILENAME=examples/cluster.yaml
#   headcount services
---
apiVersion: v1
kind: Node
metadata: {name: worker-1, labels: {topology.kubernetes.io/zone: a}}
---
apiVersion: v1
kind: Node
metadata: {name: worker-2, labels: {topology.kubernetes.io/zone: a}}
---
apiVersion: v1
kind: Node
metadata: {name: worker-3, labels: {topology.kubernetes.io/zone: b}}
---
# Its one pod is on worker-3.
apiVersion: v1
kind: Service
metadata: {name: cache, namespace: shop, labels: {tier: data}}
spec: {clusterIP: 10.96.0.10, selector: {app: cache}, ports: [{name: http, port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Pod
metadata: {name: cache-0, namespace: shop, uid: cache-0, labels: {app: cache}}
spec: {nodeName: worker-3, containers: [{name: app, ports: [{containerPort: 8080}]}]}
status: {phase: Running, podIP: 10.244.3.1, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: cache-1
  namespace: shop
  uid: cache-slice
  labels: {kubernetes.io/service-name: cache, endpointslice.kubernetes.io/managed-by: endpointslice-controller.k8s.io}
addressType: IPv4
ports: [{name: http, port: 8080}]
endpoints:
  - addresses: [10.244.3.1]
    conditions: {ready: true}
    nodeName: worker-3
    zone: b
    targetRef: {kind: Pod, namespace: shop, name: cache-0, uid: cache-0}
---
# One of its pods crashes.
apiVersion: v1
kind: Service
metadata: {name: cart, namespace: shop}
spec: {clusterIP: 10.96.0.11, selector: {app: cart}, ports: [{name: http, port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Pod
metadata: {name: cart-0, namespace: shop, uid: cart-0, labels: {app: cart}}
spec: {nodeName: worker-1, containers: [{name: app, ports: [{containerPort: 8080}]}]}
status: {phase: Running, podIP: 10.244.1.2, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: cart-1, namespace: shop, uid: cart-1, labels: {app: cart}}
spec: {nodeName: worker-3, containers: [{name: app, ports: [{containerPort: 8080}]}]}
status: {phase: Running, podIP: 10.244.3.3, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: cart-2, namespace: shop, uid: cart-2, labels: {app: cart}}
spec: {nodeName: worker-2, containers: [{name: app, ports: [{containerPort: 8080}]}]}
status:
  phase: Running
  podIP: 10.244.2.4
  conditions: [{type: Ready, status: "False"}]
  containerStatuses: [{name: app, ready: false, restartCount: 7, state: {waiting: {reason: CrashLoopBackOff}}}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: cart-1
  namespace: shop
  uid: cart-slice
  labels: {kubernetes.io/service-name: cart, endpointslice.kubernetes.io/managed-by: endpointslice-controller.k8s.io}
addressType: IPv4
ports: [{name: http, port: 8080}]
endpoints:
  - addresses: [10.244.1.2]
    conditions: {ready: true}
    nodeName: worker-1
    zone: a
    targetRef: {kind: Pod, namespace: shop, name: cart-0, uid: cart-0}
  - addresses: [10.244.3.3]
    conditions: {ready: true}
    nodeName: worker-3
    zone: b
    targetRef: {kind: Pod, namespace: shop, name: cart-1, uid: cart-1}
  - addresses: [10.244.2.4]
    conditions: {ready: false}
    nodeName: worker-2
    zone: a
    targetRef: {kind: Pod, namespace: shop, name: cart-2, uid: cart-2}
---
# Its pods' label has a typo.
apiVersion: v1
kind: Service
metadata: {name: checkout, namespace: shop}
spec: {clusterIP: 10.96.0.12, selector: {app: checkout}, ports: [{name: http, port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Pod
metadata: {name: checkout-0, namespace: shop, uid: checkout-0, labels: {app: chekout}}
spec: {nodeName: worker-1, containers: [{name: app, ports: [{containerPort: 8080}]}]}
status: {phase: Running, podIP: 10.244.1.5, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: checkout-1, namespace: shop, uid: checkout-1, labels: {app: chekout}}
spec: {nodeName: worker-2, containers: [{name: app, ports: [{containerPort: 8080}]}]}
status: {phase: Running, podIP: 10.244.2.6, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: checkout-1
  namespace: shop
  uid: checkout-slice
  labels: {kubernetes.io/service-name: checkout, endpointslice.kubernetes.io/managed-by: endpointslice-controller.k8s.io}
addressType: IPv4
endpoints: []
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: public, namespace: edge}
spec:
  gatewayClassName: edge
  listeners: [{name: https, protocol: HTTPS, port: 443, hostname: "*.example", allowedRoutes: {namespaces: {from: All}}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: site, namespace: shop}
spec:
  parentRefs: [{name: public, namespace: edge}]
  hostnames: [shop.example]
  rules:
    - matches: [{path: {type: PathPrefix, value: /cart}}]
      backendRefs: [{name: cart, port: 80}]
