use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;

use crate::{Cli, output};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcp-census man > mcp-census.1
  mcp-census man --out ~/.local/share/man/man1")]
pub struct Args {
    /// The output directory for one page per command [default: the main page, on standard output]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    // `help` has no page for the others to refer to.
    let command = Cli::command().disable_help_subcommand(true);
    match args.out {
        Some(directory) => std::fs::create_dir_all(&directory)
            .and_then(|()| clap_mangen::generate_to(command, &directory))
            .with_context(|| format!("cannot write the man pages to {}", directory.display()))?,
        None => {
            let mut page = Vec::new();
            clap_mangen::Man::new(command).render(&mut page)?;
            output::print_text(str::from_utf8(&page)?)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
