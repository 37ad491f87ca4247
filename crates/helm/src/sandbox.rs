//! Helm's side of the plugin: the entry point, and the ways to fail.
//!
//! Helm panics if a plugin fails without a message, and prints a stack trace for a trap. So every
//! failure, even a want of memory, sets Extism's error before the module ends.

#![allow(unsafe_code, reason = "it calls the host, and wraps the allocator")]

mod wasi;

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::BufWriter;

use extism_pdk::{Memory, extism, input_bytes};
use headcount_api::report::printable;
use serde::Deserialize;

use crate::Outcome;

const OUT_OF_MEMORY: &str = "the manifests are too large for the plugin's memory limit; raise \
    runtimeConfig.memory.maxPages in the plugin.yaml under `helm env HELM_PLUGINS`, or use `headcount check -f -`";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Input {
    extra_args: Option<Vec<String>>,
}

/// What Helm calls.
#[unsafe(no_mangle)]
extern "C" fn helm_plugin_main() -> i32 {
    std::panic::set_hook(Box::new(|panic| {
        abort(&format!("this is a bug in Headcount: {panic}"))
    }));
    let Err(error) = serve() else {
        return 0;
    };
    let message = error.to_string();
    set_error(&Vec::from_iter(message.lines().map(printable)).join("\n"));
    1
}

fn serve() -> Outcome {
    let input: Input = serde_json::from_slice(&input_bytes())?;
    crate::run(
        input.extra_args.unwrap_or_default(),
        wasi::variable("HELM_NAMESPACE")?,
        &mut wasi::stdin()?,
        &mut BufWriter::with_capacity(64 * 1024, wasi::STDOUT),
        &mut { wasi::STDERR },
    )?;
    // Helm takes no output for a failure.
    Ok(extism_pdk::output("{}")?)
}

/// The message goes to the host's memory, and needs none of ours.
fn set_error(message: &str) {
    if let Ok(memory) = Memory::from_bytes(message) {
        // SAFETY: the host has just given out this offset.
        unsafe { extism::error_set(memory.offset()) }
    }
}

/// Fails from where there is no way back. Extism reads the error only after an exit with 0.
fn abort(message: &str) -> ! {
    set_error(message);
    wasi::exit(0)
}

/// The usual allocator, except that it says why it has failed.
struct Explaining;

#[global_allocator]
static ALLOCATOR: Explaining = Explaining;

fn or_abort(address: *mut u8) -> *mut u8 {
    if address.is_null() {
        abort(OUT_OF_MEMORY);
    }
    address
}

// SAFETY: each method passes its caller's promises on to `System`, and none unwinds.
unsafe impl GlobalAlloc for Explaining {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        or_abort(unsafe { System.alloc(layout) })
    }

    unsafe fn realloc(&self, address: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        or_abort(unsafe { System.realloc(address, layout, size) })
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        unsafe { System.dealloc(address, layout) }
    }
}
