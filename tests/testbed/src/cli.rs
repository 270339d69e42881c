//! Runs a built program and captures its output.

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

/// One invocation, not yet started.
pub struct Cli {
    command: Command,
    stdin: Vec<u8>,
}

impl Cli {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self { command: Command::new(program), stdin: Vec::new() }
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn current_dir(mut self, directory: impl AsRef<Path>) -> Self {
        self.command.current_dir(directory);
        self
    }

    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = bytes.into();
        self
    }

    /// Runs this command through the wrapper `program`, such as a shell that sets limits. Call it before `env`.
    pub fn wrap_with(self, program: &str, args: &[&str]) -> Self {
        Self::new(program).args(args).arg(self.command.get_program()).args(self.command.get_args())
    }

    /// Starts the program and leaves it running, with its output piped.
    pub fn spawn(mut self) -> Child {
        self.command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("the program can be started")
    }

    /// Waits for the program to end. Panics if it cannot start or prints anything but UTF-8.
    #[track_caller]
    pub fn run(self) -> Run {
        let Self { mut command, stdin } = self;
        let description = format!("{command:?}");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot start {description}: {error}"));
        let mut pipe = child.stdin.take().expect("stdin is piped");
        let output = std::thread::scope(|scope| {
            // A program may exit without reading stdin, so a broken pipe is ignored.
            scope.spawn(move || pipe.write_all(&stdin).ok());
            child.wait_with_output().expect("the child can be awaited")
        });
        Run {
            command: description,
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).expect("stdout is UTF-8"),
            stderr: String::from_utf8(output.stderr).expect("stderr is UTF-8"),
        }
    }
}

/// A finished invocation. The assertions chain, and show everything printed when they fail.
#[derive(Debug)]
pub struct Run {
    command: String,
    /// `None` when a signal ended the program.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits_with(0)
    }

    #[track_caller]
    pub fn exits_with(self, code: i32) -> Self {
        self.assert_condition(self.code == Some(code), &format!("exit code {code}"));
        self
    }

    #[track_caller]
    pub fn stdout_has(self, text: &str) -> Self {
        self.assert_condition(self.stdout.contains(text), &format!("{text:?} in stdout"));
        self
    }

    #[track_caller]
    pub fn stdout_lacks(self, text: &str) -> Self {
        self.assert_condition(!self.stdout.contains(text), &format!("no {text:?} in stdout"));
        self
    }

    #[track_caller]
    pub fn stderr_has(self, text: &str) -> Self {
        self.assert_condition(self.stderr.contains(text), &format!("{text:?} in stderr"));
        self
    }

    /// Standard output as one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        self.parse_json(&self.stdout)
    }

    /// Standard output as one JSON value a line.
    #[track_caller]
    pub fn jsonl(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| self.parse_json(line)).collect()
    }

    #[track_caller]
    fn parse_json(&self, text: &str) -> Value {
        match serde_json::from_str(text) {
            Ok(value) => value,
            Err(error) => self.fail(&format!("JSON in stdout ({error})")),
        }
    }

    #[track_caller]
    fn assert_condition(&self, condition: bool, expectation: &str) {
        if !condition {
            self.fail(expectation);
        }
    }

    #[track_caller]
    fn fail(&self, expectation: &str) -> ! {
        let Self { command, code, stdout, stderr } = self;
        panic!(
            "expected {expectation}\n{command}\nexit code: {code:?}\nstdout:\n{stdout:.8000}\nstderr:\n{stderr:.8000}"
        )
    }
}
