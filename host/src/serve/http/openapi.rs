//! `/api/v1/openapi.json`. A route is added together with its description, whose schemas come from
//! the Rust types.

use std::sync::Arc;

use axum::routing::{MethodRouter, get};
use axum::{Json, Router};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use super::refusal::Refused;

const PATH: &str = "/api/v1/openapi.json";

/// Makes the `content` of a successful response.
pub type Content = fn(&mut SchemaGenerator) -> Value;

pub fn json<T: JsonSchema>(schemas: &mut SchemaGenerator) -> Value {
    json!({"application/json": {"schema": schemas.subschema_for::<T>()}})
}

pub fn text(_: &mut SchemaGenerator) -> Value {
    json!({"text/plain": {"schema": {"type": "string"}}})
}

struct Operation {
    path: &'static str,
    summary: &'static str,
    query: fn() -> Vec<Value>,
    content: Content,
}

/// Routes, and what to say about them.
pub struct Routes<S> {
    pub router: Router<S>,
    operations: Vec<Operation>,
}

impl<S: Clone + Send + Sync + 'static> Routes<S> {
    /// The routes that `router` has already stay undescribed.
    pub fn beside(router: Router<S>) -> Self {
        Routes {
            router,
            operations: Vec::new(),
        }
    }

    /// Adds a route whose query has the fields of `Q`.
    pub fn get<Q: JsonSchema>(
        mut self,
        path: &'static str,
        summary: &'static str,
        content: Content,
        route: MethodRouter<S>,
    ) -> Self {
        self.router = self.router.route(path, route);
        self.operations.push(Operation {
            path,
            summary,
            query: query_parameters::<Q>,
            content,
        });
        self
    }
}

/// The open routes, and the private ones with the document that describes both.
pub fn described<S: Clone + Send + Sync + 'static>(
    open: Routes<S>,
    mut private: Routes<S>,
) -> (Router<S>, Router<S>) {
    private.operations.push(Operation {
        path: PATH,
        summary: "This document",
        query: Vec::new,
        content: |_| json!({"application/json": {"schema": {"type": "object"}}}),
    });
    let operations = Arc::new((open.operations, private.operations));
    let answer = async move || Json(document(&operations.0, &operations.1));
    (open.router, private.router.route(PATH, get(answer)))
}

fn document(open: &[Operation], private: &[Operation]) -> Value {
    let settings = SchemaSettings::draft2020_12()
        .for_serialize()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut schemas = settings.into_generator();
    let mut paths = json!({});
    // A token is asked for only if the daemon has one.
    for (operations, security) in [(open, json!([])), (private, json!([{}, {"token": []}]))] {
        for operation in operations {
            let mut get = operation.describe(&mut schemas);
            get["security"] = security.clone();
            paths[operation.path] = json!({"get": get});
        }
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Headcount", "version": env!("CARGO_PKG_VERSION")},
        "paths": paths,
        "components": {
            "schemas": schemas.take_definitions(true),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    })
}

impl Operation {
    fn describe(&self, schemas: &mut SchemaGenerator) -> Value {
        let in_path = self.path.split('/').filter_map(|segment| {
            let name = segment.strip_prefix('{')?.strip_suffix('}')?;
            Some(
                json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}),
            )
        });
        let mut refusal = json::<Refused>(schemas);
        // As a probe says no.
        refusal["text/plain"] = json!({});
        json!({
            "summary": self.summary,
            "parameters": Vec::from_iter(in_path.chain((self.query)())),
            "responses": {
                "200": {"description": self.summary, "content": (self.content)(schemas)},
                "default": {"description": "A refusal", "content": refusal},
            },
        })
    }
}

fn query_parameters<Q: JsonSchema>() -> Vec<Value> {
    let settings = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true);
    let query = Value::from(settings.into_generator().into_root_schema_for::<Q>());
    let required = query["required"].as_array().cloned().unwrap_or_default();
    let fields = query["properties"].as_object().into_iter().flatten();
    let parameter = |(name, schema): (&String, &Value)| {
        json!({
            "name": name,
            "in": "query",
            "description": schema["description"].as_str().unwrap_or_default(),
            "required": required.iter().any(|it| it == name),
            // A list has commas between its items.
            "explode": false,
            "schema": schema,
        })
    };
    fields.map(parameter).collect()
}
