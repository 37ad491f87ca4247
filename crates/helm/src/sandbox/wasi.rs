//! The standard streams and the environment. These few calls of WASI spare the build a second target.

use std::io::{self, Read, Write};

const CHARACTER_DEVICE: u8 = 2;

#[repr(C)]
struct Slice {
    start: *mut u8,
    length: usize,
}

#[derive(Default)]
#[repr(C)]
struct Status {
    file_type: u8,
    flags: u16,
    rights: [u64; 2],
}

#[link(wasm_import_module = "wasi_snapshot_preview1")]
unsafe extern "C" {
    fn fd_read(stream: u32, slices: &Slice, count: usize, read: &mut usize) -> i32;
    fn fd_write(stream: u32, slices: &Slice, count: usize, written: &mut usize) -> i32;
    safe fn fd_fdstat_get(stream: u32, status: &mut Status) -> i32;
    safe fn environ_sizes_get(count: &mut usize, bytes: &mut usize) -> i32;
    fn environ_get(starts: *mut *mut u8, text: *mut u8) -> i32;
    #[link_name = "proc_exit"]
    pub safe fn exit(status: u32) -> !;
}

pub struct Stream(u32);

const STDIN: Stream = Stream(0);
pub const STDOUT: Stream = Stream(1);
pub const STDERR: Stream = Stream(2);

fn checked(action: &str, code: i32) -> io::Result<()> {
    match code {
        0 => Ok(()),
        _ => Err(io::Error::other(format!(
            "cannot {action}: WASI error {code}"
        ))),
    }
}

/// A terminal counts as empty: whoever forgot the pipe would wait for ever.
pub fn stdin() -> io::Result<Box<dyn Read>> {
    let mut status = Status::default();
    checked("read stdin", fd_fdstat_get(STDIN.0, &mut status))?;
    Ok(match status.file_type {
        CHARACTER_DEVICE => Box::new(io::empty()),
        _ => Box::new(STDIN),
    })
}

impl Read for Stream {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let (start, length, mut read) = (bytes.as_mut_ptr(), bytes.len(), 0);
        // SAFETY: the host writes only within the one slice.
        let code = unsafe { fd_read(self.0, &Slice { start, length }, 1, &mut read) };
        checked("read stdin", code).map(|()| read)
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (start, length, mut written) = (bytes.as_ptr().cast_mut(), bytes.len(), 0);
        // SAFETY: the host only reads the one slice.
        let code = unsafe { fd_write(self.0, &Slice { start, length }, 1, &mut written) };
        checked("write the output", code).map(|()| written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn variable(name: &str) -> io::Result<Option<String>> {
    let action = "read the environment";
    let (mut count, mut length) = (0, 0);
    checked(action, environ_sizes_get(&mut count, &mut length))?;
    let mut starts = vec![std::ptr::null_mut(); count];
    let mut text = vec![0; length];
    // SAFETY: both buffers have the sizes that the host asked for.
    checked(action, unsafe {
        environ_get(starts.as_mut_ptr(), text.as_mut_ptr())
    })?;
    let text = String::from_utf8_lossy(&text);
    let value = text
        .split('\0')
        .find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='));
    Ok(value.map(str::to_owned))
}
