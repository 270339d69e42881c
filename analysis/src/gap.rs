//! The parts of an input for which a result is unknown.

use std::path::Path;

use census_data::{Error, Outcome, Result, escape_invisible};
use strum::Display;

const MAX_EXAMPLES: usize = 3;

/// Why the result for one server or attack is unknown.
#[derive(Clone, Debug, Display)]
pub enum Gap {
    /// The server returned no complete tool list.
    #[strum(to_string = "its server did not answer ({outcome})")]
    NotAnswered {
        /// The server's crawl outcome.
        outcome: Outcome,
    },
    /// The verdict file has no line for the server.
    #[strum(to_string = "no line has this name")]
    MissingLine,
    /// The external scanner failed on the server.
    #[strum(to_string = "the scanner reported an error: {message:.200}")]
    ScannerError {
        /// The scanner's error message.
        message: String,
    },
    /// The verdict names a tool that the server does not have.
    #[strum(to_string = "the verdict names the tool `{tool:.200}`, which the server does not have")]
    UnknownTool {
        /// The tool's name.
        tool: String,
    },
    /// The verdict omits one of the server's tools.
    #[strum(to_string = "the tool `{tool}` is in neither `allowedTools` nor `blockedTools`")]
    UnlistedTool {
        /// The tool's name.
        tool: String,
    },
    /// The verdict allows the server but blocks a tool.
    #[strum(to_string = "`allow` is true, but `blockedTools` is not empty")]
    ContradictoryVerdict,
    /// The verdict blocks the server without identifying a tool.
    #[strum(
        to_string = "`allow` is false, but neither `blockedTools` nor a finding's `tool` says which tool is blocked"
    )]
    UnattributedBlock,
    /// A finding could not be located, so its label key is unknown.
    #[strum(to_string = "the finding {code} has no `match` that can be located in the server's text")]
    UnlocatedFinding {
        /// The finding's code.
        code: String,
    },
}

/// The number of gaps in one file, with the first few as examples.
#[derive(Clone, Debug, Default)]
pub(crate) struct GapSummary {
    pub count: u64,
    examples: Vec<String>,
}

impl GapSummary {
    pub(crate) fn add(&mut self, server_name: &str, gap: &Gap) {
        self.count += 1;
        if self.examples.len() < MAX_EXAMPLES {
            self.examples.push(format!(
                "\n  {}: {}",
                escape_invisible(server_name),
                escape_invisible(&gap.to_string())
            ));
        }
    }

    /// Fails unless there are no gaps. The error names `path`; `format_message` receives the number of gaps.
    pub(crate) fn require_empty(&self, path: &Path, format_message: impl FnOnce(u64) -> String) -> Result<()> {
        let remainder = match self.count - self.examples.len() as u64 {
            _ if self.count == 0 => return Ok(()),
            0 => String::new(),
            omitted_count => format!("\n  and {omitted_count} more"),
        };
        Err(Error::invalid_input(path, [format_message(self.count), self.examples.concat(), remainder].concat()))
    }
}
