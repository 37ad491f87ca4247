//! What the commands, the routes and DNS answer, and the files and settings that they read.

mod access;
mod completion;
mod configuration;
mod dashboard;
mod discovery;
mod dns;
mod fleet;
mod http_routes;
mod kubectl_yaml;
mod large_answers;
mod manual;
mod navigation;
mod openapi;
mod paths;
mod probes;
mod saved_files;
mod steer;
