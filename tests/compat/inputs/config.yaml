# A configuration file in each of the forms that the release read.
owner: 1.10
count-key: backends
service-annotation: [cnwan.io/*, "*/tier", profile, sign, tier]
namespace:
  - shop
  - blog
window: 2m
min-interval: 0ms
hold-zero: true
reconcile-interval: 1h
dns-zone: example.internal
log-level: info
