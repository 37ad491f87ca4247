apps: 2
# What the Services select and where they send traffic. Any other value is a fault.
selectedTier: backend
targetPort: http
