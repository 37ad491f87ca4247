# https://shop.example/cart?v=1
# http://a.shop.example/api/x
# gateway/shop/edge
# ingress/front
# grpcroute/rpc
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop, labels: {app: web}}
spec: {selector: {app: web}, ports: [{name: http, port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: front, namespace: shop}
spec:
  defaultBackend: {service: {name: wbe, port: {number: 81}}}
  tls: [{hosts: [shop.example]}]
  rules:
  - host: "*.shop.example"
    http: {paths: [{path: /api, pathType: Prefix, backend: {service: {name: web, port: {name: http}}}}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: shop}
spec:
  gatewayClassName: c
  allowedListeners: {namespaces: {from: All}}
  listeners:
  - {name: https, port: 443, protocol: HTTPS, hostname: shop.example, allowedRoutes: {namespaces: {from: All}}}
  - {name: tcp, port: 90, protocol: TCP, allowedRoutes: {kinds: [{kind: TCPRoute}], namespaces: {from: Selector, selector: {matchLabels: {a: b}}}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: more, namespace: shop}
spec: {parentRef: {name: edge}, listeners: [{name: tls, port: 8443, protocol: TLS}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web, namespace: front}
spec:
  parentRefs: [{name: edge, namespace: shop, sectionName: https}]
  hostnames: [shop.example]
  rules:
  - matches: [{path: {type: Exact, value: /cart}, queryParams: [{name: v, value: "1"}]}, {method: GET, headers: [{name: a, value: b}]}]
    filters: [{type: RequestMirror, requestMirror: {backendRef: {name: copy, port: 80}}}]
    backendRefs: [{name: web, namespace: shop, port: 80, weight: 9}, {name: gone, port: 80, weight: 0}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: rpc, namespace: shop}
spec: {parentRefs: [{name: edge, port: 443}], rules: [{backendRefs: [{name: web, port: 80}]}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: {name: tls, namespace: shop}
spec: {parentRefs: [{kind: ListenerSet, name: more}], rules: [{backendRefs: [{name: web, port: 80}]}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: tcp, namespace: shop}
spec: {parentRefs: [{name: edge}], rules: [{backendRefs: [{name: web, port: 80}]}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: udp, namespace: shop}
spec: {parentRefs: [{group: "", kind: Service, name: web}], rules: [{backendRefs: [{name: web, port: 80}]}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: front, namespace: shop}
spec: {from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: front}], to: [{group: "", kind: Service, name: web}]}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: web, namespace: shop}
spec: {selector: {matchLabels: {app: web}}, namespaceSelector: {matchNames: [shop]}, endpoints: [{port: metrics}, {targetPort: 80}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: hook}
webhooks: [{name: a.example, failurePolicy: Fail, rules: [{apiGroups: [""], operations: [CREATE], resources: [pods]}], clientConfig: {service: {name: web, namespace: shop, port: 80}}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: hook}
webhooks: [{name: a.example, failurePolicy: Ignore, rules: [{apiGroups: [""], operations: [CREATE], resources: [pods]}], clientConfig: {service: {name: web, namespace: shop, port: 80}}}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example}
spec: {conversion: {strategy: Webhook, webhook: {clientConfig: {service: {name: web, namespace: shop}}}}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.example}
spec: {service: {name: web, namespace: shop, port: 443}}
