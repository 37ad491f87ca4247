//! Holds the decoders and the reflector to what files and API servers send.

mod files;
mod lists;
mod mutations;
mod objects;
mod pretend;
mod reading;
mod watch;
