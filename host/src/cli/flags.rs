//! The groups of flags that are shared or large. Each gives the layers below it plain settings.

mod connection;
mod debounce;
mod duration;
mod election;
mod fleet;
mod global;
mod registries;
mod server;
mod zone;

pub use self::debounce::DebounceOptions;
pub use self::duration::duration_of_at_least;
pub use self::election::ElectionOptions;
pub use self::fleet::FleetOptions;
pub use self::global::Global;
pub use self::registries::RegistryOptions;
pub use self::server::ServerOptions;
pub use self::zone::ZoneOptions;
