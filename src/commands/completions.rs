use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Cli, output};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcp-census completions bash > ~/.local/share/bash-completion/completions/mcp-census
  mcp-census completions fish > ~/.config/fish/completions/mcp-census.fish")]
pub struct Args {
    /// The shell that will load the script
    #[arg(value_enum, ignore_case = true)]
    shell: Shell,
}

pub fn run(args: Args) -> Result<ExitCode> {
    // Buffered, since the generator panics when a write fails.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), env!("CARGO_BIN_NAME"), &mut script);
    output::print_text(str::from_utf8(&script)?)?;
    Ok(ExitCode::SUCCESS)
}
