//! Access tokens in exchange for a user's refresh token, or for the token of another identity
//! provider.
//!
//! `gcp_auth` takes neither kind of file from `GOOGLE_APPLICATION_CREDENTIALS`. Google's own
//! `google-cloud-auth` does, but it brings its SDK's runtime, `google-cloud-gax`, into every build,
//! for what is at most three HTTP requests.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::Instant;
use url::{Url, form_urlencoded};

use super::SCOPE;
use crate::error::root_cause;
use crate::rest::{self, Reply};

const USER_TOKEN_URL: &str = "https://oauth2.googleapis.com/token";
/// How long a token is good for, where nothing says.
const USUAL_SECONDS: u64 = 3600;

pub(in crate::servicedirectory) struct Exchange {
    pub quota_project: Option<String>,
    grant: Grant,
    /// Locked while a token is fetched, so that requests side by side share one.
    current: Mutex<Option<Token>>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Grant {
    AuthorizedUser(User),
    ExternalAccount(Box<Federation>),
}

#[derive(Deserialize)]
struct User {
    client_id: String,
    client_secret: String,
    refresh_token: String,
    token_uri: Option<String>,
}

#[derive(Deserialize)]
struct Federation {
    audience: String,
    subject_token_type: String,
    token_url: String,
    credential_source: Source,
    client_id: Option<String>,
    client_secret: Option<String>,
    workforce_pool_user_project: Option<String>,
    service_account_impersonation_url: Option<String>,
    #[serde(default)]
    service_account_impersonation: Impersonation,
}

#[derive(Default, Deserialize)]
struct Impersonation {
    token_lifetime_seconds: Option<u64>,
}

/// Where the other provider's token is.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Source {
    file: Option<String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
    format: Format,
    /// Set for AWS, whose `url` gives keys to sign with and no token.
    environment_id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Format {
    r#type: String,
    subject_token_field_name: String,
}

struct Token {
    text: String,
    renewal: Instant,
}

impl Exchange {
    pub fn new(file: Value) -> Result<Self, String> {
        let quota_project = file["quota_project_id"].as_str().map(str::to_owned);
        let grant = Grant::deserialize(file).map_err(|error| error.to_string())?;
        if let Grant::ExternalAccount(federation) = &grant
            && !federation.credential_source.is_supported()
        {
            return Err(
                "its credential_source must be a file or a URL that gives a token".to_owned(),
            );
        }
        Ok(Exchange {
            quota_project,
            grant,
            current: Mutex::default(),
        })
    }

    pub async fn token(&self) -> Result<String, String> {
        let mut current = self.current.lock().await;
        if let Some(token) = current.as_ref()
            && Instant::now() < token.renewal
        {
            return Ok(token.text.clone());
        }
        let token = match &self.grant {
            Grant::AuthorizedUser(user) => user.token().await?,
            Grant::ExternalAccount(federation) => federation.token().await?,
        };
        Ok(current.insert(token).text.clone())
    }
}

impl User {
    async fn token(&self) -> Result<Token, String> {
        let form = [
            ("grant_type", "refresh_token"),
            ("client_id", &self.client_id),
            ("client_secret", &self.client_secret),
            ("refresh_token", &self.refresh_token),
        ];
        let url = self.token_uri.as_deref().unwrap_or(USER_TOKEN_URL);
        oauth(request(Method::POST, url)?, &form).await
    }
}

impl Federation {
    async fn token(&self) -> Result<Token, String> {
        let subject = self.credential_source.token().await?;
        let mut form = vec![
            (
                "grant_type",
                "urn:ietf:params:oauth:grant-type:token-exchange",
            ),
            (
                "requested_token_type",
                "urn:ietf:params:oauth:token-type:access_token",
            ),
            ("audience", &self.audience),
            ("scope", SCOPE),
            ("subject_token_type", &self.subject_token_type),
            ("subject_token", &subject),
        ];
        let mut exchange = request(Method::POST, &self.token_url)?;
        let options;
        if let Some(client) = &self.client_id {
            exchange = exchange.basic_auth(client, self.client_secret.as_ref());
        } else if let Some(project) = &self.workforce_pool_user_project {
            options = json!({"userProject": project}).to_string();
            form.push(("options", &options));
        }
        let federated = oauth(exchange, &form).await?;

        let Some(url) = &self.service_account_impersonation_url else {
            return Ok(federated);
        };
        let seconds = self
            .service_account_impersonation
            .token_lifetime_seconds
            .unwrap_or(USUAL_SECONDS);
        let body = json!({"scope": [SCOPE], "lifetime": format!("{seconds}s")});
        let impersonation = request(Method::POST, url)?
            .bearer_auth(federated.text)
            .json(&body);
        let answer = send(impersonation).await?.json().unwrap_or_default();
        Ok(Token::new(field(&answer, "accessToken")?, seconds))
    }
}

impl Source {
    fn is_supported(&self) -> bool {
        self.environment_id.is_none() && (self.file.is_some() || self.url.is_some())
    }

    /// Read each time, since the kubelet renews a projected token in its file.
    async fn token(&self) -> Result<String, String> {
        let text = if let Some(path) = &self.file {
            std::fs::read_to_string(path).map_err(|error| format!("cannot read {path}: {error}"))?
        } else {
            let mut fetch = request(Method::GET, self.url.as_deref().unwrap_or_default())?;
            for (name, value) in &self.headers {
                fetch = fetch.header(name, value);
            }
            send(fetch).await?.text().into_owned()
        };
        if self.format.r#type == "json" {
            field(
                &serde_json::from_str(&text).unwrap_or_default(),
                &self.format.subject_token_field_name,
            )
        } else {
            Ok(text.trim().to_owned())
        }
    }
}

impl Token {
    /// It is renewed when three quarters of its life have passed.
    fn new(text: String, seconds: u64) -> Self {
        Token {
            text,
            renewal: Instant::now() + Duration::from_secs(seconds.min(USUAL_SECONDS)) * 3 / 4,
        }
    }
}

fn request(method: Method, url: &str) -> Result<RequestBuilder, String> {
    let url = Url::parse(url).map_err(|error| format!("{url:?} is not a URL: {error}"))?;
    let client = rest::client(&url)
        .build()
        .map_err(|error| root_cause(&error))?;
    Ok(client.request(method, url))
}

async fn send(request: RequestBuilder) -> Result<Reply, String> {
    let reply = Reply::to(request).await?;
    if reply.status.is_success() {
        Ok(reply)
    } else {
        Err(reply.excerpt())
    }
}

/// Posts a form to an OAuth token endpoint.
async fn oauth(request: RequestBuilder, form: &[(&str, &str)]) -> Result<Token, String> {
    let body = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(form)
        .finish();
    let request = request
        .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
        .body(body);
    let reply = send(request).await?;
    let answer: Value = reply.json().unwrap_or_default();
    Ok(Token::new(
        field(&answer, "access_token")?,
        answer["expires_in"].as_u64().unwrap_or(USUAL_SECONDS),
    ))
}

/// The error shows nothing of `object`, which holds secrets.
fn field(object: &Value, name: &str) -> Result<String, String> {
    object[name]
        .as_str()
        .map(str::to_owned)
        .ok_or_else(|| format!("expected JSON with the field {name:?}"))
}
