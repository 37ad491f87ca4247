// A made-up cluster with a few everyday faults. It has no EndpointSlices, so the core predicts them.

const ZONES = ["eu-west-1a", "eu-west-1b", "eu-west-1c"];
const HASH = "6d8f7c9b54";

/** @typedef {"crashing" | "pending" | "terminating"} Trouble */

/**
 * @typedef {object} App
 * @property {number} replicas
 * @property {Trouble[]} [troubles] Those of its first pods.
 * @property {string} [label] Its pods' `app` label, where that is not its name.
 * @property {string} [metrics] The `targetPort` of a second port. The pods call theirs `metrics`.
 */

/** @type {Record<string, App>} */
const APPS = {
  "shop/storefront": { replicas: 12, troubles: ["terminating"], metrics: "metrics" },
  "shop/checkout": { replicas: 3, label: "chekout" },
  "shop/payments": { replicas: 6, troubles: ["crashing", "crashing"], metrics: "metrics" },
  "shop/search": { replicas: 48 },
  "shop/cart": { replicas: 4 },
  "shop/reviews": { replicas: 2, metrics: "prometheus" },
  "shop/spring-sale": { replicas: 0 },
  "data/ledger": { replicas: 3 },
  "data/cache": { replicas: 6 },
  "data/recommender": { replicas: 2, troubles: ["pending", "pending"] },
  "edge/gateway": { replicas: 9 },
};

const nodes = ZONES.map((zone, index) => ({
  apiVersion: "v1",
  kind: "Node",
  metadata: { name: `node-${index + 1}`, labels: { "topology.kubernetes.io/zone": zone } },
}));

/**
 * @param {string} podIP
 * @param {Trouble | undefined} trouble
 */
function status(podIP, trouble) {
  if (trouble === "pending") {
    const message = "0/3 nodes are available: 3 Insufficient memory.";
    const condition = { type: "PodScheduled", status: "False", reason: "Unschedulable", message };
    return { phase: "Pending", conditions: [condition] };
  }
  const ready = trouble !== "crashing";
  const state = ready ? { running: {} } : { waiting: { reason: "CrashLoopBackOff" } };
  return {
    phase: "Running",
    podIP,
    conditions: [{ type: "Ready", status: ready ? "True" : "False" }],
    containerStatuses: [{ name: "app", ready, restartCount: ready ? 0 : 7, state }],
  };
}

/**
 * @param {[string, App]} entry
 * @param {number} number
 */
function objectsOf([path, { replicas, troubles = [], label, metrics }], number) {
  const [namespace, name] = path.split("/");
  const labels = { app: label ?? name, tier: namespace };
  const containerPorts = [{ name: "http", containerPort: 8080 }, { name: "metrics", containerPort: 9090 }];
  const spec = { containers: [{ name: "app", ports: containerPorts }] };
  const ports = [{ name: "http", port: 80, targetPort: "http" }];
  if (metrics) ports.push({ name: "metrics", port: 9090, targetPort: metrics });
  const pods = Array.from({ length: replicas }, (_, index) => ({
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      namespace,
      name: `${name}-${HASH}-${(36 ** 4 + (((number * 100 + index + 1) * 7_654_321) % (35 * 36 ** 4))).toString(36)}`,
      labels: { ...labels, "pod-template-hash": HASH },
      ownerReferences: [{ kind: "ReplicaSet", name: `${name}-${HASH}`, controller: true }],
      deletionTimestamp: troubles[index] === "terminating" ? "2030-01-01T00:00:00Z" : undefined,
    },
    spec: { ...spec, nodeName: troubles[index] === "pending" ? undefined : `node-${(index % ZONES.length) + 1}` },
    status: status(`10.244.${number}.${index + 10}`, troubles[index]),
  }));
  const workload = { replicas, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } };
  const service = { selector: { ...labels, app: name }, ports, clusterIP: `10.96.0.${number + 10}` };
  const replicaSet = { namespace, name: `${name}-${HASH}`, ownerReferences: [{ kind: "Deployment", name }] };
  return [
    { apiVersion: "v1", kind: "Service", metadata: { namespace, name }, spec: service },
    { apiVersion: "apps/v1", kind: "Deployment", metadata: { namespace, name }, spec: workload },
    { apiVersion: "apps/v1", kind: "ReplicaSet", metadata: replicaSet, spec: workload },
    ...pods,
  ];
}

const paths = Object.entries({ "/": "storefront", "/cart": "cart", "/checkout": "checkout" }).map(([path, name]) => ({
  path,
  pathType: "Prefix",
  backend: { service: { name, port: { name: "http" } } },
}));

const ingress = {
  apiVersion: "networking.k8s.io/v1",
  kind: "Ingress",
  metadata: { namespace: "shop", name: "shop" },
  spec: { rules: [{ host: "shop.example", http: { paths } }] },
};

const items = [...nodes, ingress, ...Object.entries(APPS).flatMap(objectsOf)];

export const sampleFile = new File([items.map((item) => JSON.stringify(item)).join("\n")], "sample.json");
