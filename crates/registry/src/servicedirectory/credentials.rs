//! Where Google's access tokens come from.

mod exchange;

use std::sync::Arc;

use gcp_auth::{CustomServiceAccount, TokenProvider};
use reqwest::header::HeaderValue;
use serde_json::Value;
use tokio::sync::OnceCell;

use self::exchange::Exchange;
use crate::Error;
use crate::error::root_cause;
use crate::rate_limit::REQUEST_TIMEOUT;
use crate::rest::{secret_header, variable};

/// It has the same meaning for gcloud.
const TOKEN_VARIABLE: &str = "CLOUDSDK_AUTH_ACCESS_TOKEN";
const FILE_VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

pub(super) enum Credentials {
    Fixed(HeaderValue),
    /// A service account's key, or else whatever is found on first use, since the search may ask a
    /// metadata server.
    Provided(OnceCell<Arc<dyn TokenProvider>>),
    /// The kinds of file that `gcp_auth` does not take from the variable.
    Exchanged(Box<Exchange>),
}

impl Credentials {
    pub fn from_env() -> Result<Self, Error> {
        if let Some(token) = variable(TOKEN_VARIABLE) {
            return secret_header(&format!("Bearer {token}"), TOKEN_VARIABLE)
                .map(Credentials::Fixed);
        }
        let Some(path) = variable(FILE_VARIABLE) else {
            return Ok(Credentials::Provided(OnceCell::new()));
        };
        Self::from_file(&path).map_err(|cause| {
            Error::usage(format!(
                "cannot use {path}: {cause}; set {FILE_VARIABLE} to a service account's key, a user's credentials or \
                 a configuration for Workload Identity Federation"
            ))
        })
    }

    fn from_file(path: &str) -> Result<Self, String> {
        let text = std::fs::read_to_string(path).map_err(|error| error.to_string())?;
        let file: Value = serde_json::from_str(&text).map_err(|error| error.to_string())?;
        if file["type"]
            .as_str()
            .is_some_and(|kind| kind != "service_account")
        {
            return Exchange::new(file).map(|exchange| Credentials::Exchanged(Box::new(exchange)));
        }
        let account = CustomServiceAccount::from_json(&text).map_err(|error| error.to_string())?;
        Ok(Credentials::Provided(OnceCell::new_with(Some(Arc::new(
            account,
        )))))
    }

    /// The project whose quota the requests use, where the file names one.
    pub fn quota_project(&self) -> Option<&str> {
        match self {
            Credentials::Exchanged(exchange) => exchange.quota_project.as_deref(),
            Credentials::Fixed(_) | Credentials::Provided(_) => None,
        }
    }

    pub async fn authorization(&self) -> Result<HeaderValue, Error> {
        let token = match self {
            Credentials::Fixed(header) => return Ok(header.clone()),
            Credentials::Provided(provider) => provide(provider).await,
            Credentials::Exchanged(exchange) => exchange.token().await,
        };
        match token {
            Ok(token) => secret_header(&format!("Bearer {token}"), "Google's answer"),
            Err(cause) => Err(Error::server(format!(
                "cannot get a Google access token: {cause}; check {FILE_VARIABLE}, use Workload Identity, or run \
                 `gcloud auth application-default login`"
            ))),
        }
    }
}

async fn provide(provider: &OnceCell<Arc<dyn TokenProvider>>) -> Result<String, String> {
    let fetch = async {
        provider
            .get_or_try_init(gcp_auth::provider)
            .await?
            .token(&[SCOPE])
            .await
    };
    match tokio::time::timeout(REQUEST_TIMEOUT, fetch).await {
        Ok(Ok(token)) => Ok(token.as_str().to_owned()),
        Ok(Err(error)) => Err(root_cause(&error)),
        Err(_) => Err("no answer in time".to_owned()),
    }
}
