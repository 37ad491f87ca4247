//! What each registry should hold, and when to tell it.

mod entry;

pub use entry::{Entry, Found, Outcome, Socket, Write};
