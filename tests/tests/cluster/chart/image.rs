//! The container image, run as the chart's pod: from its own root file system, read-only, as its own
//! user, and with a mounted ServiceAccount as its only way to the cluster.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::sync::LazyLock;

use headcount_tests::{
    Daemon, Folder, Output, Proxy, Reply, Site, eventually, headcount_command, tool_path, workspace,
};
use reqwest::Method;
use serde_json::{Value, json};

use super::{NAME, Release, items, text};

const ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

static IMAGE: LazyLock<Image> = LazyLock::new(Image::build);

/// What `cargo xtask image` makes of the binary under test, unpacked.
struct Image {
    name: String,
    config: Value,
    /// The layer, as `tar` lists it.
    listing: String,
    folder: Folder,
}

impl Image {
    fn build() -> Self {
        let folder = Folder::default();
        let archive = folder.path("image.tar");
        let mut build = Command::new(workspace().join("image/archive.sh"));
        build
            .env("HOME", folder.path(""))
            .arg(tool_path("buildah"))
            .arg(headcount_command(&[]).get_program())
            .args([&archive, "--compression-level=1"]);
        Output::of(&mut build).success();

        let unpack = |file: &str, to: &str| {
            fs::create_dir(folder.path(to)).unwrap();
            let flags = ["-xvv", "--numeric-owner", "--no-same-owner", "-f", file];
            let mut tar = Command::new("tar");
            Output::of(tar.args(flags).args(["-C", &folder.path(to)]))
                .success()
                .stdout
        };
        unpack(&archive, "oci");
        let read = |name: &str| serde_json::from_str::<Value>(&folder.read(name)).unwrap();
        let blob = |of: &Value| format!("oci/blobs/{}", text(&of["digest"]).replace(':', "/"));
        let entry = read("oci/index.json")["manifests"][0].take();
        let manifest = read(&blob(&entry));
        assert_eq!(items(&manifest["layers"]).count(), 1);
        Image {
            name: text(&entry["annotations"]["org.opencontainers.image.ref.name"]).to_owned(),
            config: read(&blob(&manifest["config"]))["config"].take(),
            listing: unpack(&folder.path(&blob(&manifest["layers"][0])), "root"),
            folder,
        }
    }

    /// The entry point, with volumes as `SOURCE:TARGET`.
    fn container(&self, volumes: &[String]) -> Command {
        let path = items(&self.config["Env"]).find_map(|pair| text(pair).strip_prefix("PATH="));
        let mut command = Command::new("unshare");
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("IMAGE_PATH", path.unwrap())
            .args(["--map-root-user", "--mount"])
            .arg(workspace().join("tests/tools/container.sh"))
            .args([&self.folder.path("root"), text(&self.config["User"])])
            .args(volumes)
            .arg("--")
            .args(items(&self.config["Entrypoint"]).map(text));
        command
    }
}

impl Release<'_> {
    /// Mounts a token as the kubelet does: in a fresh folder, to which one link is switched. The
    /// token is valid until the Secret `generation` is deleted.
    fn project_token(&self, generation: &str) -> String {
        self.home
            .create(&json!({"kind": "Secret", "metadata": {"name": generation}}));
        let bound = json!({"apiVersion": "v1", "kind": "Secret", "name": generation});
        let reply = self.plane.api().post(
            &format!("{}/{NAME}/token", self.home.path("ServiceAccount")),
            &json!({"spec": {"boundObjectRef": bound}}),
        );
        let token = text(&reply["status"]["token"]);
        let authority = fs::read_to_string(self.plane.certificate()).unwrap();
        let path = |name: &str| self.folder.path(&format!("account/{name}"));
        for (name, content) in [
            ("token", token),
            ("ca.crt", &authority),
            ("namespace", self.home.name()),
        ] {
            self.folder
                .write(&format!("account/..{generation}/{name}"), content);
            if fs::symlink_metadata(path(name)).is_err() {
                symlink(format!("..data/{name}"), path(name)).unwrap();
            }
        }
        symlink(format!("..{generation}"), path("..next")).unwrap();
        fs::rename(path("..next"), path("..data")).unwrap();
        token.to_owned()
    }

    /// A container with the projected token, which finds the API server at a loopback port.
    fn container(&self, port: u16, mut volumes: Vec<String>) -> Command {
        volumes.push(format!("{}:{ACCOUNT}", self.folder.path("account")));
        let mut command = IMAGE.container(&volumes);
        in_cluster(&mut command, port);
        command
    }

    /// Only the listening address differs from the pod's.
    fn start_container(&self, port: u16) -> Daemon {
        let pod = self.home.get("Deployment", NAME)["spec"]["template"]["spec"].take();
        let container = &pod["containers"][0];
        assert_eq!(
            IMAGE.name,
            format!("localhost/{}", text(&container["image"]))
        );
        let ids = &pod["securityContext"];
        let user = format!("{}:{}", ids["runAsUser"], ids["runAsGroup"]);
        assert_eq!(IMAGE.config["User"], user);

        let hosts = self.folder.write("hosts", "127.0.0.1 localhost\n");
        let mut volumes = vec![format!("{hosts}:/etc/hosts")];
        let mut arguments = Vec::from_iter(items(&container["args"]).map(text));
        arguments.retain(|argument| !argument.starts_with("--listen="));
        for argument in &arguments {
            if let Some((_, path)) = argument.split_once("=/") {
                self.folder
                    .write(path, self.mounted(&pod, &format!("/{path}")));
            }
        }
        for mount in items(&container["volumeMounts"]) {
            let path = text(&mount["mountPath"]);
            volumes.push(format!("{}:{path}", self.folder.path(&path[1..])));
        }
        Daemon::spawn(self.container(port, volumes).args(arguments)).ready()
    }

    fn accepts(&self, token: &str) -> bool {
        let api = self.plane.api();
        let (client, request) = api.request(Method::GET, "/api").build_split();
        let request = client.get(request.unwrap().url().clone());
        Reply::to(request.bearer_auth(token)).unwrap().status != 401
    }
}

fn in_cluster(command: &mut Command, port: u16) -> &mut Command {
    command
        .env("KUBERNETES_SERVICE_HOST", "127.0.0.1")
        .env("KUBERNETES_SERVICE_PORT", port.to_string())
}

#[test]
fn the_image_holds_one_program_and_what_it_needs() {
    for line in IMAGE.listing.lines() {
        let [mode, owner, .., path] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            panic!("{line}");
        };
        assert_eq!(owner, "0/0", "{line}");
        let is_expected = match mode {
            "drwxr-xr-x" => true,
            "-rwxr-xr-x" => path == "usr/local/bin/headcount" || path.contains(".so"),
            "-rw-r--r--" => path.starts_with("etc/"),
            _ => false,
        };
        assert!(is_expected, "{line}");
    }
    let authorities = IMAGE.folder.read("root/etc/ssl/certs/ca-certificates.crt");
    assert!(authorities.matches("-----BEGIN CERTIFICATE-----\n").count() > 100);
    let default = items(&IMAGE.config["Cmd"]).map(text);
    let help = Output::of(IMAGE.container(&[]).args(default)).success();
    assert!(help.stdout.contains("Usage: headcount"), "{help:?}");
}

#[test]
fn the_pod_publishes_and_outlives_its_first_token() {
    let release = Release::new();
    let site = Site::shared();
    site.shop.service_with_backends("web", 3);
    let values = json!({
        "owner": Site::OWNER,
        "namespaces": [site.shop.name()],
        // A name, for the image's resolver.
        "registries": [format!("etcd://localhost:{}", site.etcd.port())],
    });
    release.helm("install", &values).success();
    let first = release.project_token("first");
    let proxy = Proxy::start(release.plane.port());
    let mut daemon = release.start_container(proxy.port());
    site.wait_for("web", 3);

    let process = format!("/proc/{}", daemon.process().id());
    let status = fs::read_to_string(format!("{process}/status")).unwrap();
    assert!(status.contains("CapEff:\t0000000000000000"), "{status}");
    let refusal = fs::write(format!("{process}/root/etc/probe"), "").unwrap_err();
    assert_eq!(refusal.kind(), std::io::ErrorKind::ReadOnlyFilesystem);

    assert!(release.accepts(&first));
    release.project_token("second");
    release.home.delete("Secret", "first");
    eventually("the first token's end", || !release.accepts(&first));
    // An open watch is not authenticated again.
    proxy.cut();
    site.shop.set_backends("web", 5);
    proxy.resume();
    site.wait_for("web", 5);
    let renewed = || release.home.get("Lease", NAME)["spec"]["renewTime"].take();
    let before = renewed();
    eventually("a renewal of the Lease", || renewed() != before);
    let path = format!("/api/v1/services/{}/web", site.shop.name());
    assert_eq!(release.get(&daemon, &path)["ready"], 5);
    assert!(daemon.terminate().success());
}

#[test]
fn a_command_in_a_pod_takes_its_namespace_and_says_when_no_token_is_mounted() {
    let release = Release::new();
    let values = json!({"registries": [], "namespaces": [release.home.name()]});
    release.helm("install", &values).success();
    release.project_token("first");
    let port = release.plane.port();
    eventually("the release's own Service", || {
        let mut container = release.container(port, Vec::new());
        let output = Output::of(container.args(["service", NAME, "-o=json"]));
        output.code == Some(0) && output.json()["namespace"] == release.home.name()
    });

    Output::of(in_cluster(&mut IMAGE.container(&[]), port).arg("services"))
        .failure(3, &["ServiceAccount", "automountServiceAccountToken"]);
}
