//! `headcount-bindgen MODULE FOLDER`: `wasm-bindgen --target web`, without that program's test
//! runner and web server.

use std::error::Error;

use wasm_bindgen_cli_support::Bindgen;

/// The functions outside `core::panicking` that do nothing but panic.
const PANICS: [&str; 7] = [
    "alloc::alloc::handle_alloc_error",
    "alloc::raw_vec::handle_error",
    "core::option::expect_failed",
    "core::option::unwrap_failed",
    "core::result::unwrap_failed",
    "core::slice::index::slice_index_fail",
    "core::str::slice_error_fail",
];

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [module, folder] = &arguments[..] else { return Err("usage: headcount-bindgen MODULE FOLDER".into()) };
    // The package's entry points say where the module is, so that `/slim` makes no bundler include
    // it.
    let mut bindgen = Bindgen::new();
    bindgen.input_path(module).out_name("binding").web(true)?.omit_default_module_path(true).typescript(false);
    let mut output = bindgen.generate_output()?;

    // A panic traps, and nothing shows its message. Trapping at once lets wasm-opt drop the code
    // that builds one.
    let functions = &mut output.wasm_mut().funcs;
    let is_panic = |name: &str| name.starts_with("core::panicking::") || PANICS.contains(&name);
    let named = functions.iter().filter_map(|function| Some((function.id(), path(function.name.as_ref()?))));
    let panics: Vec<_> = named.filter(|(_, name)| is_panic(name)).map(|(id, _)| id).collect();
    for (_, function) in functions.iter_local_mut().filter(|(id, _)| panics.contains(id)) {
        let mut body = function.builder_mut().func_body();
        body.instrs_mut().clear();
        body.unreachable();
    }
    Ok(output.emit(folder)?)
}

/// A function's name without its hashes.
fn path(name: &str) -> String {
    let name = name.rsplit_once("::h").filter(|(_, hash)| hash.len() == 16).map_or(name, |(path, _)| path);
    name.split(['[', ']']).step_by(2).collect()
}
