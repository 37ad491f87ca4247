//! Joins the pieces of a value that straddles chunks. Everything else is parsed where it lies.

/// The most bytes in one object. The API server accepts 3 MiB, and indentation makes that several
/// times longer.
pub(crate) const OBJECT_LIMIT: usize = 32 << 20;

/// What a parser made of the front of its input.
#[derive(Clone, Copy)]
pub(crate) enum Progress {
    /// It is done with this many bytes.
    Took(usize),
    /// It wants to see the same bytes again once there are this many.
    Wants(usize),
}

impl Progress {
    /// For a value of unknown length, of which `seen` bytes were too few. Doubling keeps the
    /// repeated work linear.
    pub fn more_than(seen: usize) -> Progress {
        Progress::Wants((seen * 2).max(32 << 10))
    }
}

/// The start of an unfinished value.
#[derive(Default)]
pub(crate) struct Carry {
    held: Vec<u8>,
    wanted: usize,
}

impl Carry {
    /// The bytes that the parser has not taken.
    pub fn held(&self) -> &[u8] {
        &self.held
    }

    /// Runs `parse` over what is held and then `chunk`. With `flush` it runs even on less than it
    /// asked for.
    pub fn feed<E>(
        &mut self,
        mut chunk: &[u8],
        flush: bool,
        parse: &mut dyn FnMut(&[u8]) -> Result<Progress, E>,
    ) -> Result<(), E> {
        // Copy only as much of the chunk as the parser asked for, so the rest is parsed in place.
        while !self.held.is_empty() {
            let old = self.held.len();
            let added = self.wanted.saturating_sub(old).max(1).min(chunk.len());
            self.held.extend_from_slice(&chunk[..added]);
            if self.held.len() < self.wanted && !flush {
                return Ok(());
            }
            let taken = run(&self.held, old, &mut self.wanted, parse)?;
            if taken >= old {
                // The parser has crossed into the chunk, so what is left of the copy is also there.
                self.held.clear();
                chunk = &chunk[taken - old..];
            } else {
                self.held.drain(..taken);
                chunk = &chunk[added..];
                if chunk.is_empty() {
                    return Ok(());
                }
            }
        }
        let taken = run(chunk, chunk.len(), &mut self.wanted, parse)?;
        self.held.extend_from_slice(&chunk[taken..]);
        Ok(())
    }
}

/// Parses until `goal` bytes are taken or the parser wants more, and returns how many were taken.
fn run<E>(
    bytes: &[u8],
    goal: usize,
    wanted: &mut usize,
    parse: &mut dyn FnMut(&[u8]) -> Result<Progress, E>,
) -> Result<usize, E> {
    let mut taken = 0;
    while taken < goal {
        match parse(&bytes[taken..])? {
            Progress::Took(length) => taken += length,
            Progress::Wants(length) => {
                *wanted = length;
                break;
            }
        }
    }
    Ok(taken)
}

/// The front of `bytes` that one object may fill, so that the limit does not depend on the size of
/// the chunks.
pub(crate) fn within_limit(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(OBJECT_LIMIT)]
}

/// Says that an object is over the limit.
pub(crate) fn too_large() -> String {
    format!(
        "an object is larger than {} MiB, far more than Kubernetes stores",
        OBJECT_LIMIT >> 20
    )
}
