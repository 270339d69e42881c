//! Times interleaved process runs, and checks their ratios against targets.

use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use census_testbed::repository;

pub struct Bench {
    pub census: PathBuf,
    temp_directory: tempfile::TempDir,
    missed_count: usize,
}

/// A command to time. It runs in the temporary directory, with its output redirected to files there.
pub struct Job {
    program: PathBuf,
    args: Vec<String>,
    stdin: Option<PathBuf>,
    /// Removed before each run.
    output_directory: Option<PathBuf>,
}

#[derive(Clone, Copy)]
pub struct Timing {
    /// The median, in seconds.
    pub seconds: f64,
    fastest: f64,
    slowest: f64,
    /// The line count of stdout, used to check that two jobs did equal work.
    pub lines: usize,
}

/// The resource usage of one run.
pub struct Usage {
    pub seconds: f64,
    /// The peak resident set size.
    pub peak_mib: f64,
}

#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

impl Bench {
    pub fn new(census: &Path) -> Result<Self> {
        Ok(Self { census: census.canonicalize()?, temp_directory: tempfile::tempdir()?, missed_count: 0 })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.temp_directory.path().join(name)
    }

    pub fn count_lines(&self, name: &str) -> Result<usize> {
        Ok(std::fs::read(self.path(name))?.iter().filter(|&&byte| byte == b'\n').count())
    }

    /// `line` is split at spaces.
    pub fn create_census_job(&self, line: &str) -> Job {
        let args: Vec<String> = line.split_whitespace().map(str::to_owned).collect();
        let output_directory = args.iter().skip_while(|arg| *arg != "--out").nth(1).map(|name| self.path(name));
        Job { program: self.census.clone(), args, stdin: None, output_directory }
    }

    /// The WARDEN package with ruleset v4, if its driver is there.
    pub fn create_oracle_job(&self, input: &str) -> Option<Job> {
        let paths = ["../shared/tools/oracle.mjs", "tests/peers"].map(|path| repository().join(path));
        if !paths[0].is_file() {
            println!("skipped: the ratio to WARDEN, since ../shared/tools/oracle.mjs is missing");
            return None;
        }
        let args = paths.iter().map(|path| path.display().to_string()).chain(["v4".to_owned()]).collect();
        Some(Job { program: "node".into(), args, stdin: Some(self.path(input)), output_directory: None })
    }

    /// A script in `tests/peers`, with the packages installed there.
    pub fn create_python_job(&self, script: &str, input: &str) -> Job {
        let peers = repository().join("tests/peers");
        let args = vec![peers.join(script).display().to_string()];
        Job { program: peers.join(".venv/bin/python"), args, stdin: Some(self.path(input)), output_directory: None }
    }

    /// Interleaves `jobs` for `rounds` rounds after a warm-up round, so that system noise affects all equally.
    pub fn measure_times<const N: usize>(&self, rounds: usize, jobs: [&Job; N]) -> Result<[Timing; N]> {
        let mut samples = [(); N].map(|()| (Vec::new(), 0));
        for round in 0..=rounds {
            for (job, (seconds, lines)) in jobs.iter().zip(&mut samples) {
                let elapsed_seconds = self.run(job)?;
                if round == 0 {
                    *lines = self.count_lines("stdout")?;
                } else {
                    seconds.push(elapsed_seconds);
                }
            }
        }
        Ok(samples.map(|(mut seconds, lines)| {
            seconds.sort_by(f64::total_cmp);
            Timing { seconds: seconds[rounds / 2], fastest: seconds[0], slowest: seconds[rounds - 1], lines }
        }))
    }

    /// Returns the seconds taken.
    pub fn run(&self, job: &Job) -> Result<f64> {
        self.run_command(Command::new(&job.program), job)
    }

    pub fn capture_stdout(&self, job: &Job) -> Result<String> {
        self.run(job)?;
        Ok(std::fs::read_to_string(self.path("stdout"))?)
    }

    /// Runs the job under GNU time. A direct child's peak would start from this process's own memory.
    pub fn measure_usage(&self, job: &Job) -> Result<Usage> {
        let mut time = Command::new(if cfg!(target_os = "macos") { "gtime" } else { "time" });
        time.args(["--quiet", "--format=%M", "--output=peak"]).arg(&job.program);
        let seconds = self.run_command(time, job)?;
        let kib: f64 = std::fs::read_to_string(self.path("peak"))?.trim().parse()?;
        Ok(Usage { seconds, peak_mib: kib / 1024.0 })
    }

    fn run_command(&self, mut command: Command, job: &Job) -> Result<f64> {
        if let Some(output_directory) =
            job.output_directory.as_ref().filter(|output_directory| output_directory.is_dir())
        {
            std::fs::remove_dir_all(output_directory)?;
        }
        // Overrides `HOME`, because `inventory` would read the user's configuration.
        command.args(&job.args).current_dir(self.temp_directory.path()).env("HOME", self.temp_directory.path());
        command.stdout(File::create(self.path("stdout"))?).stderr(File::create(self.path("stderr"))?);
        command.stdin(job.stdin.as_ref().map(File::open).transpose()?.map_or_else(Stdio::null, Stdio::from));
        let start = Instant::now();
        let status = command.status().with_context(|| format!("cannot start {command:?}"))?;
        let seconds = start.elapsed().as_secs_f64();
        // Exit code 1 means that a gate failed, which is not an execution error.
        let ran = status.success() || (status.code() == Some(1) && job.program == self.census);
        ensure!(ran, "{command:?} failed: {}", std::fs::read_to_string(self.path("stderr"))?);
        Ok(seconds)
    }

    pub fn check_target(&mut self, what: &str, value: f64, target: Target) {
        let (is_met, bound) = match target {
            Target::AtLeast(least) => (value >= least, format!("at least {least}")),
            Target::AtMost(most) => (value <= most, format!("at most {most}")),
        };
        self.missed_count += usize::from(!is_met);
        println!("{} {what}: {value:.2} (target: {bound})", if is_met { "met   " } else { "MISSED" });
    }

    pub fn finish(self) -> ExitCode {
        println!("\ntargets missed: {}", self.missed_count);
        ExitCode::from(u8::from(self.missed_count > 0))
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [median, fastest, slowest] = [self.seconds, self.fastest, self.slowest].map(|seconds| seconds * 1000.0);
        write!(f, "{median:.1} ms ({fastest:.1} to {slowest:.1})")
    }
}
