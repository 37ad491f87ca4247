//! Rights, proxies and credentials in the two clouds.

use std::process::Command;

use headcount_tests::{ControlPlane, Daemon, Folder, Output, eventually, free_port};
use serde_json::{Value, json};

use super::cloud_map::CloudMap;
use super::directory::{Directory, TOKEN};
use super::server::{Handler, Request, Server};
use super::{Stage, Subject};

#[test]
fn cloud_map_takes_what_it_may_not_read_for_a_strangers() {
    let stage = Stage::<CloudMap>::new();
    let other = ControlPlane::shared().namespace("other");
    for shop in [&stage.shop, &other] {
        stage.registry.plant(shop, "cart", "stranger");
        stage.registry.hide(shop, Some("cart"));
        stage.registry.hide(shop, None);
    }
    stage.expose("web", 3);
    stage.expose("cart", 2);
    let daemon = Daemon::spawn(stage.run_command("100ms", "1s").args(["-n", other.name()]));
    daemon.wait_for_log(&["cart", "belongs to another owner"]);
    stage.wait_for("web", 3);
    stage.reconcile();
    assert_eq!(daemon.log().matches("hides the tags").count(), 4);
    assert_eq!(stage.listing("cart").unwrap().count, "7");

    // Losing the right to our own is a failure, and no change of hands.
    stage.registry.hide(&stage.shop, Some("web"));
    daemon.wait_for_log(&["AccessDeniedException"]);
}

/// Keeps every request, and answers as Google's token services would. As a proxy it refuses every
/// tunnel.
#[derive(Default)]
struct Recorder(Vec<Request>);

impl Handler for Recorder {
    fn answer(&mut self, request: &Request) -> (u16, Value) {
        self.0.push(request.clone());
        match request.url.path() {
            "/token" => (200, json!({"access_token": TOKEN, "expires_in": 3600})),
            "/brief" => (200, json!({"access_token": TOKEN, "expires_in": 1})),
            "/federated" => (
                200,
                json!({"access_token": "federated", "expires_in": 3600}),
            ),
            "/impersonate" => (200, json!({"accessToken": TOKEN})),
            "/subject" => (200, json!({"id": "fetched"})),
            _ => (403, json!({"error": "invalid_grant"})),
        }
    }
}

#[test]
fn cloud_map_is_reached_through_the_proxy_of_the_usual_variables() {
    let stage = Stage::<CloudMap>::new();
    let proxy = Server::start(Recorder::default());
    let target = format!("127.0.0.1:{}", free_port());
    let tunnels = |variables: &[(&str, &str)]| {
        let mut command = stage.command(&["purge", "--yes"]);
        command
            .env("AWS_ENDPOINT_URL", format!("https://{target}"))
            .envs(variables.iter().copied());
        Output::of(&mut command).failure(3, &["cannot reach Cloud Map"]);
        std::mem::take(&mut proxy.state().0)
    };
    let url = format!("http://user:hunter2@127.0.0.1:{}", proxy.port);
    let asked = tunnels(&[("HTTPS_PROXY", &url)]).remove(0);
    assert_eq!(
        (asked.method.as_str(), &asked.url.path()[1..]),
        ("CONNECT", target.as_str())
    );
    assert_eq!(
        asked.header("proxy-authorization"),
        "Basic dXNlcjpodW50ZXIy"
    );
    assert!(!tunnels(&[("https_proxy", &format!("127.0.0.1:{}", proxy.port))]).is_empty());
    assert!(
        tunnels(&[
            ("HTTPS_PROXY", &url),
            ("NO_PROXY", "example.com, 127.0.0.0/8")
        ])
        .is_empty()
    );

    let purge = |name, value| Output::of(stage.command(&["purge", "--yes"]).env(name, value));
    purge("HTTP_PROXY", url.as_str()).success();
    assert!(
        !purge("HTTPS_PROXY", "http://user:hunter2@ x")
            .failure(2, &["HTTPS_PROXY"])
            .stderr
            .contains("hunter2")
    );
}

/// Service Directory, and the services that give out its token.
struct Google {
    stage: Stage<Directory>,
    tokens: Server<Recorder>,
    folder: Folder,
}

impl Google {
    fn start() -> Self {
        Google {
            stage: Stage::new(),
            tokens: Server::start(Recorder::default()),
            folder: Folder::default(),
        }
    }

    fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}/{path}", self.tokens.port)
    }

    fn with_file(&self, mut command: Command, file: &Value) -> Command {
        command.env_remove("CLOUDSDK_AUTH_ACCESS_TOKEN");
        command.env(
            "GOOGLE_APPLICATION_CREDENTIALS",
            self.folder.write("credentials.json", file.to_string()),
        );
        command
    }

    fn purge(&self, file: &Value) -> Output {
        Output::of(&mut self.with_file(self.stage.command(&["purge", "--yes"]), file))
    }

    fn federation(&self, token_path: &str, source: Value) -> Value {
        json!({
            "type": "external_account", "audience": "//iam.googleapis.com/pool", "token_url": self.url(token_path),
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt", "credential_source": source,
        })
    }
}

#[test]
fn service_directory_takes_a_users_credentials() {
    let google = Google::start();
    let mut file = json!({
        "type": "authorized_user", "client_id": "id", "client_secret": "hunter2", "refresh_token": "1//a+b",
        "quota_project_id": "billed", "token_uri": google.url("token"),
    });
    google
        .stage
        .registry
        .plant(&google.stage.shop, "web", google.stage.shop.name());
    google.purge(&file).success();
    assert_eq!(google.stage.listing("web"), None);
    assert_eq!(google.stage.registry.0.state().billed, "billed");
    let forms: Vec<_> = google
        .tokens
        .state()
        .0
        .iter()
        .map(|request| json!(request.form))
        .collect();
    let form = json!({"grant_type": "refresh_token", "client_id": "id", "client_secret": "hunter2", "refresh_token": "1//a+b"});
    assert_eq!(forms, [form]);

    file["token_uri"] = google.url("revoked").into();
    assert!(
        !google
            .purge(&file)
            .failure(3, &["invalid_grant"])
            .stderr
            .contains("hunter2")
    );
}

#[test]
fn service_directory_exchanges_a_projected_token_and_follows_its_renewal() {
    let google = Google::start();
    let file = google.federation(
        "brief",
        json!({"file": google.folder.write("token", "first\n")}),
    );
    google.stage.expose("web", 3);
    let _daemon =
        Daemon::spawn(&mut google.with_file(google.stage.run_command("100ms", "1s"), &file));
    google.stage.wait_for("web", 3);
    let form = json!({
        "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
        "requested_token_type": "urn:ietf:params:oauth:token-type:access_token",
        "audience": file["audience"], "scope": "https://www.googleapis.com/auth/cloud-platform",
        "subject_token_type": file["subject_token_type"], "subject_token": "first",
    });
    assert_eq!(json!(google.tokens.state().0[0].form), form);
    google.folder.write("token", "second");
    eventually("the new token", || {
        google.tokens.state().0.last().unwrap().form["subject_token"] == "second"
    });
}

#[test]
fn service_directory_fetches_a_token_and_impersonates_a_service_account() {
    let google = Google::start();
    let format = json!({"type": "json", "subject_token_field_name": "id"});
    let source =
        json!({"url": google.url("subject"), "headers": {"Purpose": "test"}, "format": format});
    let mut file = google.federation("federated", source);
    file["service_account_impersonation_url"] = google.url("impersonate").into();
    google.purge(&file).success();
    let [subject, exchange, impersonation] = &google.tokens.state().0[..] else {
        panic!("expected three requests")
    };
    assert_eq!(subject.header("purpose"), "test");
    assert_eq!(exchange.form["subject_token"], "fetched");
    assert_eq!(impersonation.header("authorization"), "Bearer federated");
    assert_eq!(impersonation.body["scope"], json!([exchange.form["scope"]]));
}

#[test]
fn a_google_credentials_file_that_cannot_be_used_is_a_usage_error() {
    let google = Google::start();
    for (file, word) in [
        (json!({"type": "authorized_user"}), "client_id"),
        (json!({"type": "api_key"}), "api_key"),
        (
            google.federation("token", json!({"executable": {"command": "false"}})),
            "credential_source",
        ),
        (
            google.federation(
                "token",
                json!({"environment_id": "aws1", "url": google.url("keys")}),
            ),
            "credential_source",
        ),
    ] {
        google
            .purge(&file)
            .failure(2, &["GOOGLE_APPLICATION_CREDENTIALS", word]);
    }
    assert!(google.tokens.state().0.is_empty());
}
