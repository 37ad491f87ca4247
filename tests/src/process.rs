//! A child process that cannot outlive its test, and whose log explains a failure.

use std::fs::File;
use std::io::PipeWriter;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

use crate::last_will::LastWill;
use crate::{Folder, eventually, eventually_some};

const TAIL_LINES: usize = 30;

/// A running program. Dropping it kills it, and prints the end of its output if the test is
/// failing.
pub struct Process {
    name: String,
    child: Child,
    /// Revoked as soon as the child is reaped, since its id may then be given to another process.
    will: Option<LastWill>,
    output: Folder,
}

impl Process {
    /// Starts `command` with no input.
    pub fn spawn(command: &mut Command) -> Self {
        Self::spawn_with_input(command, Stdio::null())
    }

    /// Starts `command` with both of its outputs piped into a second process, whose standard output
    /// they become.
    pub fn spawn_piped(command: &mut Command) -> (Self, Self) {
        let (reader, writer) = std::io::pipe().expect("a pipe");
        let process = Self::spawn_with(command, Stdio::null(), Some(writer));
        let cat = Self::spawn_with_input(&mut Command::new("cat"), reader.into());
        (process, cat)
    }

    pub(crate) fn spawn_with_input(command: &mut Command, input: Stdio) -> Self {
        Self::spawn_with(command, input, None)
    }

    fn spawn_with(command: &mut Command, input: Stdio, pipe: Option<PipeWriter>) -> Self {
        let name = Path::new(command.get_program())
            .file_name()
            .unwrap_or_default()
            .display()
            .to_string();
        let output = Folder::default();
        let file = |name| File::create(output.path(name)).expect("a log file");
        command
            .stdin(input)
            .stdout(file("stdout"))
            .stderr(file("stderr"));
        if let Some(pipe) = pipe {
            command
                .stdout(pipe.try_clone().expect("a second handle"))
                .stderr(pipe);
        }
        let child = command.spawn();
        let child = child.unwrap_or_else(|error| panic!("cannot start {name}: {error}"));
        Self {
            will: Some(LastWill::new(r#"kill -KILL "$1""#, child.id().to_string())),
            name,
            child,
            output,
        }
    }

    /// The process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// The standard output so far.
    pub fn stdout(&self) -> String {
        self.output.read("stdout")
    }

    /// The standard error so far.
    pub fn stderr(&self) -> String {
        self.output.read("stderr")
    }

    /// The exit status, once there is one.
    pub fn status(&mut self) -> Option<ExitStatus> {
        let status = self.child.try_wait().expect("our own child");
        if status.is_some() {
            self.will = None;
        }
        status
    }

    /// Waits for the program to exit by itself.
    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        eventually_some(&format!("the exit of {}", self.name), || self.status())
    }

    /// Waits until `ready` holds, and fails at once if the program exits.
    #[track_caller]
    pub fn wait_until(&mut self, mut ready: impl FnMut() -> bool) {
        eventually(&format!("{} to be ready", self.name), || {
            assert_eq!(self.status(), None, "{} exited", self.name);
            ready()
        });
    }

    /// Sends a signal such as `TERM`, `STOP` or `CONT`.
    pub fn signal(&mut self, signal: &str) {
        assert_eq!(
            self.status(),
            None,
            "{} exited before SIG{signal}",
            self.name
        );
        let sent = Command::new("sh")
            .args(["-c", &format!("kill -{signal} {}", self.id())])
            .status();
        assert!(
            sent.is_ok_and(|status| status.success()),
            "cannot send SIG{signal} to {}",
            self.name
        );
    }

    /// `kill -9`, and waits until the program is gone.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        self.will = None;
        let _ = self.child.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            for (stream, text) in [("stdout", self.stdout()), ("stderr", self.stderr())] {
                let lines: Vec<_> = text.lines().collect();
                for line in &lines[lines.len().saturating_sub(TAIL_LINES)..] {
                    eprintln!("[{} {} {stream}] {line:.400}", self.name, self.id());
                }
            }
        }
    }
}
