//! `headcount-extism.wasm`: one [`Session`] behind Extism's calling convention, without WASI.
//! `docs/webassembly.md` is the contract.
//!
//! A refusal is an answer, as in `headcount.wasm`, so every export returns 0.

#![cfg(target_family = "wasm")]
#![allow(
    unsafe_code,
    reason = "exporting a function by its name is unsafe; nothing else here is"
)]

use std::cell::RefCell;

use extism_pdk::{Memory, input_bytes};
use headcount_api::{ABI_VERSION, Error, ErrorCode, Session, StreamId, answer_json};
use headcount_core::Time;

thread_local! {
    static SESSION: RefCell<Session> = RefCell::default();
}

/// Makes the call's output from its input.
fn answer(handle: impl FnOnce(&mut Session, &[u8]) -> Vec<u8>) -> i32 {
    let answer = SESSION.with_borrow_mut(|session| handle(session, &input_bytes()));
    Memory::from_bytes(answer).map_or(1, |memory| {
        memory.set_output();
        0
    })
}

fn feed(session: &mut Session, input: &[u8]) -> Result<(), Error> {
    let short = || {
        Error::new(
            ErrorCode::BadRequest,
            "the input must start with the time in 8 bytes and the stream in 4, both little-endian",
        )
    };
    let (now, rest) = input.split_first_chunk().ok_or_else(short)?;
    let (stream, bytes) = rest.split_first_chunk().ok_or_else(short)?;
    let now = Time(u64::from_le_bytes(*now));
    session.feed(now, StreamId::from_le_bytes(*stream), bytes)
}

/// Answers the version of the requests, in decimal digits.
#[unsafe(no_mangle)]
pub extern "C" fn headcount_abi_version() -> i32 {
    answer(|_, _| ABI_VERSION.to_string().into_bytes())
}

/// Carries out a JSON request.
#[unsafe(no_mangle)]
pub extern "C" fn headcount_call() -> i32 {
    answer(Session::call_json)
}

/// Takes a time, a stream and that stream's next bytes, and answers as [`headcount_call`] does.
#[unsafe(no_mangle)]
pub extern "C" fn headcount_feed() -> i32 {
    answer(|session, input| answer_json(feed(session, input)))
}
