//! What the variables and the file are both read into.

use std::ffi::OsString;

/// What one variable or one key says about a flag.
pub struct Setting {
    pub flag: String,
    pub values: Vec<OsString>,
    /// Where it was written, for errors.
    pub origin: String,
}
