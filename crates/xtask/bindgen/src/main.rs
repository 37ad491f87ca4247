//! `headcount-bindgen MODULE FOLDER`: `wasm-bindgen --target web`, without that program's test runner and web server.

use std::error::Error;

use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [module, folder] = &arguments[..] else { return Err("usage: headcount-bindgen MODULE FOLDER".into()) };
    // The package's entry points say where the module is, so that `/slim` makes no bundler include it.
    let mut bindgen = Bindgen::new();
    bindgen.input_path(module).out_name("binding").web(true)?.omit_default_module_path(true).typescript(false);
    Ok(bindgen.generate(folder)?)
}
