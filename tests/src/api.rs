//! An administrator's REST client for the API server, many times quicker than starting kubectl.

use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::Value;

use crate::Reply;

/// Requests by path. All but [`Api::request`] fail the test unless the server agrees.
#[derive(Clone)]
pub struct Api {
    pub(crate) client: Client,
    pub(crate) url: String,
    pub(crate) token: String,
}

impl Api {
    /// `https://127.0.0.1:PORT`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// An authenticated request, for [`Reply::to`] or to read as a stream.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client
            .request(method, format!("{}{path}", self.url))
            .bearer_auth(&self.token)
    }

    /// Reads an object or a list.
    pub fn get(&self, path: &str) -> Value {
        send(self.request(Method::GET, path))
    }

    /// Creates an object in a collection.
    pub fn post(&self, path: &str, object: &Value) -> Value {
        send(self.request(Method::POST, path).json(object))
    }

    /// Applies a JSON merge patch: `null` removes a field, and a list replaces the old one.
    pub fn patch(&self, path: &str, patch: &Value) -> Value {
        send(self.patch_request(path, patch))
    }

    /// Deletes an object or a collection.
    pub fn delete(&self, path: &str) -> Value {
        send(self.request(Method::DELETE, path))
    }

    pub(crate) fn patch_request(&self, path: &str, patch: &Value) -> RequestBuilder {
        self.request(Method::PATCH, path)
            .header("content-type", "application/merge-patch+json")
            .json(patch)
    }
}

fn send(request: RequestBuilder) -> Value {
    Reply::to(request)
        .expect("the API server answers")
        .success()
        .json()
}
