//! The compiled module.

use wasmtime::{Config, Engine};

use crate::limits::start_clock;
use crate::{Instance, Limits, LoadError};

/// `headcount.wasm`, compiled. That is slow and instantiating is quick, so keep it. A clone shares
/// the code.
#[derive(Clone)]
pub struct Module(wasmtime::Module);

impl Module {
    /// Compiles a module, and starts the one thread that counts its instances' deadlines.
    ///
    /// # Errors
    /// When the bytes are not WebAssembly, or the module imports anything.
    pub fn new(bytes: &[u8]) -> Result<Module, LoadError> {
        if !bytes.starts_with(b"\0asm") {
            return Err(LoadError::NotWasm("it does not start as one".into()));
        }
        // It would fail to compile, with an error about types.
        if bytes.windows(10).any(|name| name == b"__wbindgen") {
            return Err(LoadError::NotOurs(
                "it imports JavaScript, as the npm package's module does".into(),
            ));
        }
        let engine = Engine::new(Config::new().epoch_interruption(true));
        let engine = engine.map_err(|error| LoadError::Runtime(error.to_string()))?;
        let module = wasmtime::Module::from_binary(&engine, bytes);
        let module = module.map_err(|error| LoadError::NotWasm(error.root_cause().to_string()))?;
        if let Some(import) = module.imports().next() {
            return Err(LoadError::NotOurs(format!(
                "it imports {:?}",
                import.name()
            )));
        }
        start_clock(&engine).map_err(|error| LoadError::Runtime(error.to_string()))?;
        Ok(Module(module))
    }

    /// Starts an empty session.
    ///
    /// # Errors
    /// When the module lacks an export, has another version of the interface, or cannot start
    /// within the limits.
    pub fn instantiate(&self, limits: Limits) -> Result<Instance, LoadError> {
        Instance::new(&self.0, limits)
    }
}
