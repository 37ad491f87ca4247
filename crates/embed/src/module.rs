//! The compiled module.

use std::path::Path;

use wasmtime::{Config, Engine};

use crate::cache::Cache;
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
        Module::compile(bytes, None)
    }

    /// Like [`Module::new`], but keeps the compiled code under `folder/compiled`, so that a later
    /// process need not compile the same bytes again.
    ///
    /// A cache that is damaged, is from another version or cannot be written costs a compile. So
    /// does one that another user may write, since it holds machine code.
    ///
    /// # Errors
    /// Those of [`Module::new`], and none that the cache causes.
    pub fn cached(bytes: &[u8], folder: impl AsRef<Path>) -> Result<Module, LoadError> {
        Module::compile(bytes, Some(folder.as_ref()))
    }

    fn compile(bytes: &[u8], folder: Option<&Path>) -> Result<Module, LoadError> {
        if !bytes.starts_with(b"\0asm") {
            return Err(LoadError::NotWasm("it does not start as one".into()));
        }
        // It would fail to compile, with an error about types.
        if bytes.windows(10).any(|name| name == b"__wbindgen") {
            return Err(LoadError::NotOurs(
                "it imports JavaScript, as the npm package's module does".into(),
            ));
        }
        let cache = folder.and_then(|folder| Cache::open(folder).ok());
        let mut config = Config::new();
        config.cache(cache.as_ref().map(|cache| cache.wasmtime.clone()));
        let engine = Engine::new(config.epoch_interruption(true));
        let engine = engine.map_err(|error| LoadError::Runtime(error.to_string()))?;
        let module = wasmtime::Module::from_binary(&engine, bytes);
        let module = module.map_err(|error| LoadError::NotWasm(error.root_cause().to_string()))?;
        if let Some(cache) = cache {
            // Without its seal, the entry is compiled again.
            let _ = cache.seal();
        }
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
