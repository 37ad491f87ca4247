//! `headcount.wasm`: one [`Session`] behind five functions, with no imports.
//! `docs/plugin-interface.md` is the contract.
//!
//! The module owns every buffer and looks it up by its address, so a wrong pointer or a second free
//! corrupts nothing.

#![allow(
    unsafe_code,
    reason = "exporting a function by its name is unsafe; nothing else here is"
)]

use std::cell::RefCell;
use std::collections::BTreeMap;

use headcount_api::{ABI_VERSION, Error, ErrorCode, REQUEST_LIMIT, Session, StreamId, answer_json};
use headcount_core::Time;

#[derive(Default)]
struct Module {
    session: Session,
    /// The buffers that the host holds, by address.
    buffers: BTreeMap<usize, Vec<u8>>,
}

thread_local! {
    static MODULE: RefCell<Module> = RefCell::default();
}

impl Module {
    /// Keeps a buffer for the host. It must have capacity, or it has no address of its own.
    fn lend(&mut self, mut buffer: Vec<u8>) -> usize {
        let address = buffer.as_mut_ptr().expose_provenance();
        self.buffers.insert(address, buffer);
        address
    }

    /// Runs `handle` on the host's bytes, and packs the address and the length of its answer.
    fn answer(
        &mut self,
        address: usize,
        length: usize,
        handle: impl FnOnce(&mut Session, &[u8]) -> Vec<u8>,
    ) -> u64 {
        let answer = match self
            .buffers
            .get(&address)
            .and_then(|buffer| buffer.get(..length))
        {
            Some(bytes) => handle(&mut self.session, bytes),
            None => answer_json(Err::<(), _>(no_buffer(address, length))),
        };
        let length = answer.len() as u64;
        (self.lend(answer) as u64) << 32 | length
    }
}

fn no_buffer(address: usize, length: usize) -> Error {
    let message = match address {
        0 => format!(
            "there is no room for {length} bytes at once; send a file in chunks, with open, feed and finish"
        ),
        _ => format!(
            "there is no buffer of {length} bytes at {address}; get one from headcount_alloc"
        ),
    };
    Error::new(ErrorCode::BadRequest, message)
}

/// The version of this interface.
#[unsafe(no_mangle)]
pub extern "C" fn headcount_abi_version() -> i32 {
    ABI_VERSION
}

/// The address of a new buffer of `length` bytes, or 0 if that is too many.
#[unsafe(no_mangle)]
pub extern "C" fn headcount_alloc(length: usize) -> usize {
    let mut buffer = Vec::new();
    if length > REQUEST_LIMIT || buffer.try_reserve_exact(length.max(1)).is_err() {
        return 0;
    }
    buffer.resize(length, 0);
    MODULE.with_borrow_mut(|module| module.lend(buffer))
}

/// Releases a buffer or an answer. Any other address is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn headcount_free(address: usize, _length: usize) {
    MODULE.with_borrow_mut(|module| module.buffers.remove(&address));
}

/// Carries out the JSON request at the start of a buffer, and returns `address << 32 | length` of
/// the answer.
#[unsafe(no_mangle)]
pub extern "C" fn headcount_call(address: usize, length: usize) -> u64 {
    MODULE.with_borrow_mut(|module| module.answer(address, length, Session::call_json))
}

/// Takes the next bytes of a stream, and answers as [`headcount_call`] does.
#[unsafe(no_mangle)]
pub extern "C" fn headcount_feed(now: u64, stream: StreamId, address: usize, length: usize) -> u64 {
    let feed =
        |session: &mut Session, bytes: &[u8]| answer_json(session.feed(Time(now), stream, bytes));
    MODULE.with_borrow_mut(|module| module.answer(address, length, feed))
}
