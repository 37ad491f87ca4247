//! The groups of flags that are shared or large. Each gives the layers below it plain settings.

mod debounce;
mod duration;
mod election;
mod global;
mod registries;
mod server;
mod zone;

pub use self::debounce::DebounceOptions;
pub use self::duration::duration_of_at_least;
pub use self::election::ElectionOptions;
pub use self::global::Global;
pub use self::registries::{EtcdFlags, RegistryOptions};
pub use self::server::ServerOptions;
pub use self::zone::ZoneOptions;
