//! Runs osmtide and its peers as a user would, and finds the real data.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

/// A run that takes longer than this has hung.
const PATIENCE: Duration = Duration::from_secs(120);

/// The repository's root folder.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// A path in `../shared/data`. Mark a test that calls this `#[ignore = "needs ../shared/data"]`.
#[track_caller]
pub fn shared_data(path: &str) -> PathBuf {
    let path = repository().join("../shared/data").join(path);
    path.canonicalize().unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The file's objects as osmium prints them.
#[track_caller]
pub fn osmium_opl(file: impl AsRef<Path>) -> String {
    Program::osmium("cat -f opl").arg(file.as_ref()).succeeds().stdout
}

/// The OPL that `osmium extract` gives since 1.19, from any version. Before that, `simple` took a way only for its
/// first node, so its ways are those of `complete_ways`.
pub fn osmium_extract(folder: &Path, file_and_region: &str, strategy: &str) -> String {
    let cut =
        |strategy| Program::osmium("extract -f opl -s").arg(strategy).args(file_and_region).within(folder).succeeds();
    if strategy != "simple" {
        return cut(strategy).stdout;
    }
    let nodes = cut("simple").stdout;
    let others = cut("complete_ways").stdout;
    let mut lines = Vec::from_iter(nodes.lines().filter(|line| line.starts_with('n')));
    lines.extend(others.lines().filter(|line| line.starts_with('w')));
    let taken: std::collections::HashSet<&str> = lines.iter().map(|line| line.split(' ').next().unwrap()).collect();
    lines.extend(others.lines().filter(|line| line.starts_with('r')).filter(|line| {
        let members = line.rsplit_once(" M").unwrap().1.split(',');
        let first = members.map(|member| member.split('@').next().unwrap()).find(|member| !member.starts_with('r'));
        first.is_some_and(|first| taken.contains(first))
    }));
    assert!(!lines.is_empty(), "the region holds nothing");
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// Has osmium write OPL to a file in the format of its name. `options` go to `osmium cat`.
#[track_caller]
pub fn write_with_osmium(file: impl AsRef<Path>, opl: &str, options: &str) {
    Program::osmium("cat -F opl -O").args(options).arg("-o").arg(file.as_ref()).stdin(opl).succeeds();
}

/// Like `assert_eq!`, but shows only the first line that differs.
#[track_caller]
pub fn assert_same_lines(actual: &str, expected: &str) {
    if actual != expected {
        let line = actual.lines().zip(expected.lines()).take_while(|(a, b)| a == b).count();
        let [actual, expected] = [actual, expected].map(|text| text.lines().nth(line).unwrap_or("(the end)"));
        panic!("line {} differs\n  actual: {actual}\nexpected: {expected}", line + 1);
    }
}

/// A command line under construction. Its environment has no proxy.
#[must_use]
pub struct Program(Command);

impl Program {
    /// Any program, looked for among those that `scripts/install-tools` puts in `target` and then on `PATH`.
    pub fn new(name: impl AsRef<OsStr>) -> Self {
        let mut command = Command::new(name);
        let mut path = vec![repository().join("target/venv/bin"), repository().join("target/tools/usr/bin")];
        path.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
        command.env("PATH", env::join_paths(path).unwrap()).stdin(Stdio::null());
        for name in ["http_proxy", "https_proxy", "all_proxy", "no_proxy"] {
            command.env_remove(name).env_remove(name.to_uppercase());
        }
        command.env("XDG_CACHE_HOME", repository().join("target/cache"));
        Self(command)
    }

    /// The oracle for Lua styles: the system's own, unless that is too old and `scripts/install-tools` unpacked another.
    pub fn osm2pgsql_2() -> Self {
        let unpacked = repository().join("target/tools/flex/usr/bin/osm2pgsql");
        Self::new(if unpacked.exists() { unpacked } else { "osm2pgsql".into() })
    }

    /// Where Cargo puts the binary for the integration tests of the `osmtide` crate.
    pub fn osmtide_path() -> PathBuf {
        env::var_os("CARGO_BIN_EXE_osmtide").expect("an integration test of osmtide, run by Cargo").into()
    }

    /// The osmtide binary with these arguments.
    pub fn osmtide(words: &str) -> Self {
        Self::new(Self::osmtide_path()).args(words)
    }

    /// osmium with these arguments.
    pub fn osmium(words: &str) -> Self {
        Self::new("osmium").args(words)
    }

    /// Adds arguments, split and unquoted as a shell would.
    pub fn args(mut self, words: &str) -> Self {
        self.0.args(shlex::split(words).expect("balanced quotes"));
        self
    }

    /// Adds one argument as it is.
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.0.arg(argument);
        self
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    /// Sets the working folder.
    pub fn within(mut self, folder: impl AsRef<Path>) -> Self {
        self.0.current_dir(folder);
        self
    }

    /// Gives it these bytes as standard input.
    pub fn stdin(mut self, bytes: impl AsRef<[u8]>) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes.as_ref()).and_then(|()| file.rewind()).unwrap();
        self.0.stdin(file);
        self
    }

    /// Starts it in the background.
    #[track_caller]
    pub fn spawn(mut self) -> Running {
        let outputs = [(); 2].map(|()| tempfile::tempfile().unwrap());
        self.0.stdout(outputs[0].try_clone().unwrap()).stderr(outputs[1].try_clone().unwrap());
        let words = [self.0.get_program()].into_iter().chain(self.0.get_args());
        let line = words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ");
        let child = self.0.spawn().unwrap_or_else(|error| panic!("{line}: {error} (scripts/test installs the tools)"));
        Running { child, outputs, line }
    }

    /// Runs it to its end, whatever that is.
    #[track_caller]
    pub fn run(self) -> Outcome {
        self.spawn().wait()
    }

    /// Runs it, and checks its exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Outcome {
        self.run().exited(code)
    }

    /// Runs it, and checks that it exits 0.
    #[track_caller]
    pub fn succeeds(self) -> Outcome {
        self.exits(0)
    }
}

/// A program in the background, which is killed if this is dropped.
pub struct Running {
    child: Child,
    outputs: [File; 2],
    line: String,
}

impl Running {
    /// The process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Sends a signal by its name, such as `TERM`.
    pub fn signal(&self, name: &str) {
        Program::new("sh").arg("-c").arg(format!("kill -{name} {}", self.id())).succeeds();
    }

    /// What it has written to standard error so far.
    pub fn stderr(&self) -> String {
        let mut bytes = vec![0; self.outputs[1].metadata().unwrap().len() as usize];
        self.outputs[1].read_exact_at(&mut bytes, 0).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Sends SIGKILL, unless it has ended already.
    pub fn kill(mut self) -> Outcome {
        self.child.kill().unwrap();
        self.wait()
    }

    /// Waits for its end.
    #[track_caller]
    pub fn wait(mut self) -> Outcome {
        let start = Instant::now();
        let status = loop {
            match self.child.try_wait().unwrap() {
                Some(status) => break status,
                None => assert!(start.elapsed() < PATIENCE, "hung: {}", self.line),
            }
            thread::sleep(Duration::from_millis(2));
        };
        let [stdout, stderr] = self.outputs.each_mut().map(|file| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
            String::from_utf8_lossy(&bytes).into_owned()
        });
        Outcome { code: status.code(), stdout, stderr, line: self.line.clone() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// How a run ended.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The exit code, or `None` after a signal.
    pub code: Option<i32>,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
    line: String,
}

impl Outcome {
    /// Checks the exit code.
    #[track_caller]
    pub fn exited(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "the exit code of {}\n{}", self.line, self.stderr);
        self
    }

    /// Checks that standard error holds this text, in any case.
    #[track_caller]
    pub fn says(self, text: impl ToString) -> Self {
        let text = text.to_string().to_lowercase();
        assert!(self.stderr.to_lowercase().contains(&text), "{} does not say {text:?}:\n{}", self.line, self.stderr);
        self
    }

    /// Standard output as one JSON document.
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{}: {error}\n{}", self.line, self.stdout))
    }

    /// Standard output as JSON Lines.
    #[track_caller]
    pub fn json_lines(&self) -> Vec<serde_json::Value> {
        let parse = |line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{}: {error}\n{line}", self.line));
        self.stdout.lines().map(parse).collect()
    }
}
