kind: List
apiVersion: v1
items:
- &a {kind: Service, apiVersion: v1, metadata: {name: a}}
- <<: *a
  metadata:
    name: "b"
---
# c
x: |
  y
