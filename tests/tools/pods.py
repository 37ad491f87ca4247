"""The spec of a typical pod: an application and a sidecar, with probes, mounts and tolerations."""

from typing import Any

from messages import Map, Message, field


def container(name: str, image: str, port_name: str, port: int, env: list[Message], **extra: Any) -> Message:
    return dict(
        name_1=name,
        image_2=image,
        env_7=env,
        ports_6=[dict(name_1=port_name, containerPort_3=port, protocol_4="TCP")],
        resources_8=dict(requests_2=Map(cpu=field(1, "100m"), memory=field(1, "128Mi"))),
        terminationMessagePath_13="/dev/termination-log",
        imagePullPolicy_14="IfNotPresent",
        **extra,
    )


def pod_spec(app: str, version: str) -> Message:
    pod_name = dict(
        name_1="POD_NAME", valueFrom_3=dict(fieldRef_1=dict(apiVersion_1="v1", fieldPath_2="metadata.name"))
    )
    probe = dict(handler_1=dict(httpGet_2=dict(path_1="/healthz", port_2=field(2, 8080))), periodSeconds_4=10)
    token = dict(sources_1=[dict(serviceAccountToken_4=dict(expirationSeconds_2=3607, path_3="token"))])
    mounts = [
        dict(name_1="kube-api-access", readOnly_2=True, mountPath_3="/var/run/secrets/kubernetes.io/serviceaccount"),
        dict(name_1="config", mountPath_3="/etc/config"),
    ]
    return dict(
        volumes_1=[
            dict(name_1="config", source_2=dict(configMap_19=dict(ref_1=dict(name_1=app)))),
            dict(name_1="kube-api-access", source_2=dict(projected_26=token)),
        ],
        containers_2=[
            container(
                "app",
                f"registry.example/{app}:{version}",
                "http",
                8080,
                [pod_name, dict(name_1="LOG_LEVEL", value_2="info")],
                volumeMounts_9=mounts,
                readinessProbe_11=probe,
            ),
            container(
                "proxy",
                "registry.example/proxy:1.31.2",
                "metrics",
                15090,
                [dict(name_1="UPSTREAM", value_2="localhost:8080")],
                volumeMounts_9=mounts[:1],
            ),
        ],
        restartPolicy_3="Always",
        terminationGracePeriodSeconds_4=30,
        dnsPolicy_6="ClusterFirst",
        serviceAccountName_8=app,
        tolerations_22=[
            dict(key_1=f"node.kubernetes.io/{k}", operator_2="Exists", effect_4="NoExecute", tolerationSeconds_5=300)
            for k in ("not-ready", "unreachable")
        ],
    )
