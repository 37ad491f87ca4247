//! `host headcount.wasm cluster.json` prints each Service's ready backends, counted in a sandbox.

use std::error::Error;
use std::time::Duration;
use std::{env, fs};

use headcount_embed::{Limits, Module, ops};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [module, file] = &arguments[..] else {
        return Err("usage: host headcount.wasm FILE".into());
    };

    let mut limits = Limits::default();
    limits.memory = 512 << 20;
    limits.deadline = Duration::from_secs(60);
    let mut instance = Module::new(&fs::read(module)?)?.instantiate(limits)?;

    instance.call(ops::Load {
        text: fs::read_to_string(file)?,
        name: Some(file.clone()),
    })?;
    for service in &instance.call(ops::Services::default())?.items {
        println!(
            "{}/{}: {} ready",
            service.namespace, service.name, service.ready
        );
    }
    Ok(())
}
