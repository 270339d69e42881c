//! Test inputs. Third-party data is outside the repository, so tests that need it may be skipped.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::value::RawValue;

/// A line of a corpus: one server, with its tools as they were written.
#[derive(Debug, Deserialize)]
pub struct ServerDefinition {
    pub name: String,
    pub tools: Vec<Box<RawValue>>,
}

/// The root of the repository that this crate was built from.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is in tests/testbed")
}

/// Finds `../shared/corpus/<name>.jsonl.zst` beside the repository, or says that the test is skipped.
pub fn find_shared_corpus(name: &str) -> Option<PathBuf> {
    let path = repository().join(format!("../shared/corpus/{name}.jsonl.zst"));
    if !path.is_file() {
        report_skip(&format!("{} is missing", path.display()));
        return None;
    }
    Some(path)
}

/// The lines of a `.jsonl.zst` file.
pub fn read_corpus_lines(path: &Path) -> Vec<String> {
    let decoder = File::open(path).and_then(zstd::Decoder::new).expect("the corpus can be opened");
    BufReader::new(decoder).lines().collect::<Result<_, _>>().expect("the corpus can be read")
}

/// Reports that the current test is skipped. Writes to stderr directly, as the harness captures `eprintln!`.
pub fn report_skip(reason: &str) {
    let thread = std::thread::current();
    writeln!(std::io::stderr(), "skipped: {}: {reason}", thread.name().unwrap_or("a test")).ok();
}
