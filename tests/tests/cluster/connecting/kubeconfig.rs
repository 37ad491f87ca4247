//! Every kubeconfig here works for the real kubectl, and so must work for Headcount.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use headcount_tests::{
    ControlPlane, Folder, Output, free_port, headcount, headcount_command, objects, tool,
};
use serde_json::{Value, json};

use super::relay::{LOGIN, Relay};
use super::{admin, cluster, config, exec_credential, has_listed, plugin, with};

/// A working folder, and the cases that have failed in it.
#[derive(Default)]
struct Cases {
    folder: Folder,
    failed: Vec<String>,
}

impl Cases {
    fn with_variables(&mut self, case: &str, variables: &[(&str, &str)]) {
        let run = |command: &mut Command| {
            let here = self.folder.path("");
            Output::of(
                command
                    .current_dir(&here)
                    .env("HOME", &here)
                    .envs(variables.iter().copied()),
            )
        };
        let kubectl =
            run(tool("kubectl").args(["get", "--raw", "/api/v1/namespaces/default/services"]));
        let ours = run(&mut headcount_command(&["services"]));
        for (program, output) in [("kubectl", kubectl), ("headcount", ours)] {
            if !has_listed(&output) {
                self.failed
                    .push(format!("{program} with {case}: {}", output.stderr));
            }
        }
    }

    /// A file in the folder `kube`, which is not the working one.
    fn file(&mut self, case: &str, content: impl AsRef<[u8]>) {
        self.folder.write("kube/config", content);
        self.with_variables(case, &[("KUBECONFIG", "kube/config")]);
    }

    fn cluster(&mut self, case: &str, cluster: Value) {
        self.file(case, config(cluster, admin()).to_string());
    }

    fn user(&mut self, case: &str, user: Value) {
        self.file(case, config(cluster(), user).to_string());
    }

    #[track_caller]
    fn finish(self) {
        assert!(self.failed.is_empty(), "{:#?}", self.failed);
    }
}

fn yaml() -> String {
    format!(
        "apiVersion: v1\nkind: Config\ncurrent-context: test\n\
         clusters:\n- name: test\n  cluster: {}\nusers:\n- name: test\n  user: {}\n\
         contexts:\n- name: test\n  context:\n    cluster: test\n    user: test\n",
        cluster(),
        admin()
    )
}

#[test]
fn files_are_merged() {
    let mut cases = Cases::default();
    cases.folder.write("good", yaml());
    for (case, first) in [
        ("an empty current-context", "current-context: \"\"\n"),
        (
            "what kubectl writes for nothing",
            "clusters: null\ncontexts: null\ncurrent-context: \"\"\nusers: null\n",
        ),
        ("an empty file", ""),
        ("only a comment", "# nothing\n"),
        ("an empty kind", "kind: \"\"\napiVersion: \"\"\n"),
        (
            "unfinished entries",
            "contexts: [{name: a, context: {}}, {name: b}]\nclusters: [{cluster: {}}]\n",
        ),
        (
            "another user's plugin",
            "users: [{name: a, user: {exec: {interactiveMode: '', provideClusterInfo: null}}}]",
        ),
    ] {
        cases.folder.write("first", first);
        cases.with_variables(case, &[("KUBECONFIG", "first:good")]);
    }
    cases.with_variables("gaps and repeats", &[("KUBECONFIG", ":absent::good:good:")]);

    let wrong = config(
        json!({"server": format!("https://127.0.0.1:{}", free_port())}),
        json!({"as": "nobody"}),
    );
    cases.folder.write(
        "wrong",
        with(wrong, json!({"current-context": "absent"})).to_string(),
    );
    cases.with_variables(
        "the same names in a later file",
        &[("KUBECONFIG", "good:wrong")],
    );

    let mut apart = config(cluster(), json!({"tokenFile": "token"}));
    cases.folder.write(
        "people/config",
        json!({"users": apart["users"].take()}).to_string(),
    );
    cases
        .folder
        .write("people/token", ControlPlane::shared().admin_token());
    cases.folder.write("places", apart.to_string());
    cases.with_variables(
        "a path from the file that gives it",
        &[("KUBECONFIG", "places:people/config")],
    );

    cases.folder.write(".kube/config", yaml());
    cases.with_variables("an empty KUBECONFIG", &[("KUBECONFIG", "")]);
    cases.finish();
}

#[test]
fn text_is_read_however_it_was_saved() {
    let mut cases = Cases::default();
    cases.file(
        "a BOM and CRLF",
        format!("\u{feff}{}", yaml().replace('\n', "\r\n")),
    );
    cases.file(
        "UTF-16",
        Vec::from_iter(
            format!("\u{feff}{}", yaml())
                .encode_utf16()
                .flat_map(u16::to_le_bytes),
        ),
    );
    cases.file("document marks", format!("---\n{}---\n", yaml()));
    cases.file(
        "a repeated key",
        format!("current-context: absent\n{}", yaml()),
    );
    cases.file("an empty namespace", yaml() + "    namespace: \"\"\n");
    cases.file(
        "unknown fields",
        yaml() + "    colour: [red]\npreferences: {colors: true}\n",
    );
    cases.file(
        "JSON with tabs",
        format!("{:#}", config(cluster(), admin())).replace("  ", "\t"),
    );
    cases.finish();
}

#[test]
fn a_server_is_trusted_and_reached() {
    let plane = ControlPlane::shared();
    let mut cases = Cases::default();
    let authority = fs::read_to_string(plane.certificate()).unwrap();
    let changed = |fields| with(cluster(), fields);
    let as_data = |data: String| {
        changed(json!({"certificate-authority": "", "certificate-authority-data": data}))
    };

    cases.folder.write("kube/ca.pem", &authority);
    cases.cluster(
        "a relative path",
        changed(json!({"certificate-authority": "ca.pem"})),
    );
    cases.cluster(
        "empty fields",
        changed(json!({"certificate-authority-data": "", "tls-server-name": "", "proxy-url": ""})),
    );
    let mut wrapped = BASE64_STANDARD.encode(&authority) + "\n";
    wrapped.insert(76, '\n');
    cases.cluster("wrapped base64", as_data(wrapped));
    let bundle = format!(
        "# ours\n-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n{authority}"
    );
    cases.cluster(
        "a bundle with a bad certificate",
        as_data(BASE64_STANDARD.encode(bundle)),
    );
    cases.cluster(
        "no check",
        changed(json!({"certificate-authority": null, "insecure-skip-tls-verify": true})),
    );
    let by_name = format!("https://localhost:{}/", plane.port());
    cases.cluster(
        "tls-server-name",
        changed(json!({"server": by_name, "tls-server-name": "127.0.0.1"})),
    );

    for (scheme, relay) in [("http", Relay::Connect), ("socks5", Relay::Socks)] {
        let proxy = format!("{scheme}://{LOGIN}@127.0.0.1:{}", relay.start());
        let far = changed(
            json!({"server": format!("https://127.0.0.1:{}", free_port()), "proxy-url": proxy}),
        );
        cases.cluster(scheme, far);
        cases.with_variables(
            "NO_PROXY beside proxy-url",
            &[("KUBECONFIG", "kube/config"), ("NO_PROXY", "*")],
        );
    }
    let down = format!("http://127.0.0.1:{}", free_port());
    cases.with_variables(
        "a local server",
        &[("KUBECONFIG", &plane.kubeconfig()), ("HTTPS_PROXY", &down)],
    );
    cases.finish();
}

#[test]
fn a_server_that_the_authority_does_not_vouch_for_is_refused() {
    let folder = Folder::default();
    let stranger = headcount_tests::Certificates::issue("127.0.0.1");
    for fields in [
        json!({"certificate-authority": stranger.ca}),
        json!({"certificate-authority": folder.write("empty", "")}),
        json!({"tls-server-name": "other.test"}),
    ] {
        let kubeconfig = folder.write(
            "config",
            config(with(cluster(), fields), admin()).to_string(),
        );
        headcount(&["services", "--kubeconfig", &kubeconfig]).failure(3, &["certificate"]);
    }
}

#[test]
fn a_users_credential_is_chosen() {
    let plane = ControlPlane::shared();
    let mut cases = Cases::default();
    let token = plane.admin_token();
    cases.folder.write("kube/token", format!("{token}\r\n"));
    cases.user("a line break in tokenFile", json!({"tokenFile": "token"}));
    cases.user(
        "tokenFile before token",
        json!({"tokenFile": "token", "token": "stale"}),
    );
    cases.user("an empty token", json!({"tokenFile": "token", "token": ""}));
    cases.folder.write("kube/empty", "");
    cases.user(
        "token while tokenFile is empty",
        json!({"tokenFile": "empty", "token": token}),
    );
    let empty = json!({"username": "", "password": "", "tokenFile": "", "client-certificate": "", "client-key-data": "", "as": ""});
    cases.user("empty fields", with(admin(), empty));
    cases.user(
        "a token before a plugin",
        with(admin(), plugin("false", &[])),
    );

    let (certificate, key) = plane.client_certificate(Duration::from_secs(3600));
    cases
        .folder
        .write("kube/both.pem", format!("{certificate}{key}"));
    let files = json!({"client-certificate": "both.pem", "client-key": "both.pem"});
    cases.user(
        "a certificate before a plugin",
        with(files, plugin("false", &[])),
    );
    let [certificate, key] = [certificate, key].map(|pem| BASE64_STANDARD.encode(pem));
    cases.user(
        "a certificate as data",
        json!({"client-certificate-data": certificate, "client-key-data": key}),
    );

    let config = json!({"id-token": plane.token(&objects::reader_rules()), "client-id": "test", "idp-issuer-url": "https://127.0.0.1:1", "client-secret": ""});
    let user = json!({"auth-provider": {"name": "oidc", "config": config}});
    cases.user("an OIDC token", user);

    let may_impersonate = json!([{"apiGroups": ["", "authentication.k8s.io"], "resources": ["*"], "verbs": ["impersonate"]}]);
    let as_admin = json!({"as": "me", "as-uid": "1", "as-groups": ["a", "system:masters"], "as-user-extra": {"a/b": ["c"]}});
    cases.user(
        "impersonation",
        with(as_admin, json!({"token": plane.token(&may_impersonate)})),
    );
    cases.finish();
}

#[test]
fn a_plugin_is_found_and_told_the_same() {
    let plane = ControlPlane::shared();
    let mut cases = Cases::default();
    let script = "#!/bin/sh\necho \"$KUBERNETES_EXEC_INFO\" | tr -d '\\n' >> told; echo >> told\ntest \"$#$EMPTY\" = 1 && cat \"$ANSWER\"\n";
    fs::set_permissions(
        cases.folder.write("kube/bin/plugin", script),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    let mut user = plugin("bin/plugin", &[""]);
    user["exec"]["env"] =
        json!([{"name": "ANSWER", "value": "answer"}, {"name": "EMPTY", "value": ""}]);
    user["exec"]["interactiveMode"] = json!("IfAvailable");
    user["exec"]["provideClusterInfo"] = json!(true);
    let extensions =
        json!([{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}]);
    let config = config(with(cluster(), json!({"extensions": extensions})), user).to_string();
    for expiry in [
        json!(null),
        json!("2001-01-01T00:00:00Z"),
        json!("0001-01-01T00:00:00Z"),
        json!("2999-01-01T00:00:00.5+02:00"),
    ] {
        let status = json!({"token": plane.admin_token(), "clientKeyData": "", "expirationTimestamp": expiry});
        cases.folder.write("answer", exec_credential(status));
        cases.file(&format!("the expiry {expiry}"), &config);
    }
    let mut told: Vec<Value> = cases
        .folder
        .read("told")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    told.dedup();
    cases.finish();
    assert_eq!(told.len(), 1, "{told:#?}");
}

#[test]
fn what_is_wrong_is_named() {
    let folder = Folder::default();
    let mut absent = plugin("./absent", &[]);
    absent["exec"]["installHint"] = json!("ask your admin");
    for (cluster, user, status, words) in [
        (json!({}), admin(), 2, "no `server`"),
        (json!({"server": "/api"}), admin(), 2, "not a URL"),
        (
            with(cluster(), json!({"certificate-authority-data": "?"})),
            admin(),
            2,
            "not base64",
        ),
        (
            cluster(),
            json!({"client-certificate": "a.pem"}),
            2,
            "no client-key",
        ),
        (
            cluster(),
            json!({"tokenFile": folder.write("empty", "\n")}),
            3,
            "is empty",
        ),
        (
            cluster(),
            plugin("echo", &[&exec_credential(json!({}))]),
            3,
            "neither a token nor",
        ),
        (cluster(), absent, 3, "ask your admin"),
    ] {
        let kubeconfig = folder.write("config", config(cluster, user).to_string());
        headcount(&["services", "--kubeconfig", &kubeconfig]).failure(status, &[words]);
    }
}
