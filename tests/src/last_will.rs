//! Cleans up after a value that is never dropped: one in a static, or in a test binary that is
//! killed.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// A shell command that runs when this process ends, unless the will is dropped first.
pub(crate) struct LastWill(Child);

impl LastWill {
    /// `script` finds `argument` in `$1`.
    pub(crate) fn new(script: &str, argument: impl AsRef<OsStr>) -> Self {
        // The shell waits on a pipe that only our exit closes. In a group of its own, it survives
        // Ctrl-C.
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &format!("read -r _; {script}"), "last-will"])
            .arg(argument)
            .process_group(0);
        Self(
            shell
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .expect("sh starts"),
        )
    }
}

impl Drop for LastWill {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
