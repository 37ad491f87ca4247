# `web` has a dual-stack backend with a hostname, one on another port that two slices list, and one that is not ready.
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: web}, spec: {ports: [{name: http, port: 80, targetPort: http}]}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {namespace: shop, name: web-v4, labels: {kubernetes.io/service-name: web}}
addressType: IPv4
ports: [{name: http, port: 8080}]
endpoints:
  - {addresses: [10.0.0.1], hostname: web-0, targetRef: {kind: Pod, name: web-0, uid: "0"}}
  - {addresses: [10.0.0.3], conditions: {ready: false}, targetRef: {kind: Pod, name: web-2, uid: "2"}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {namespace: shop, name: web-v6, labels: {kubernetes.io/service-name: web}}
addressType: IPv6
ports: [{name: http, port: 8080}]
endpoints: [{addresses: ["fd00::1"], hostname: web-0, targetRef: {kind: Pod, name: web-0, uid: "0"}}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {namespace: shop, name: web-new, labels: {kubernetes.io/service-name: web}}
addressType: IPv4
ports: [{name: http, port: 8081}]
endpoints: [{addresses: [10.0.0.2], targetRef: {kind: Pod, name: web-1, uid: "1"}}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {namespace: shop, name: web-again, labels: {kubernetes.io/service-name: web}}
addressType: IPv4
ports: [{name: http, port: 8081}]
endpoints: [{addresses: [10.0.0.2], targetRef: {kind: Pod, name: web-1, uid: "1"}}]
---
# An unnamed UDP port, and a backend outside the private ranges.
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: resolver}, spec: {ports: [{port: 53, protocol: UDP}]}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {namespace: shop, name: resolver, labels: {kubernetes.io/service-name: resolver}}
addressType: IPv4
ports: [{port: 5353, protocol: UDP}]
endpoints: [{addresses: [198.51.100.7]}]
---
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: empty}, spec: {ports: [{name: http, port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: payments}, spec: {type: ExternalName, externalName: pay.example.com.}}
---
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: www}, spec: {type: ExternalName, externalName: web.shop.svc.headcount.internal}}
