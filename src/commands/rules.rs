use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use census_reports::rules;
use census_rulesets::authoring::{
    CheckResult, Import, Lock, RulesetDraft, RulesetListing, StressReport, find_rules_by_name,
};
use census_rulesets::{DEFAULT, Ruleset};

use crate::output;

const RULESET_HELP: &str = "A built-in name or a file";

#[derive(clap::Args)]
#[command(after_help = "Example:\n  mcp-census rules new mine.toml --from v4\n  mcp-census rules check mine.toml")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write an editable copy of a ruleset under a new version
    #[command(after_help = "Example:\n  mcp-census rules new mine.toml --from v4")]
    New {
        /// The file to write; it must not exist
        file: PathBuf,
        #[arg(long, value_name = "RULESET", default_value = DEFAULT, help = RULESET_HELP)]
        from: PathBuf,
        /// The copy's version [default: the original's and the file's name, as in 4-mine]
        #[arg(long, value_name = "V")]
        version: Option<String>,
    },
    /// List a ruleset's rules and guards
    #[command(after_help = "Example:\n  mcp-census rules list v4 --format markdown")]
    List {
        #[arg(default_value = DEFAULT, help = RULESET_HELP)]
        ruleset: PathBuf,
        #[arg(long, value_enum, default_value_t, ignore_case = true)]
        format: ListFormat,
    },
    /// Show a rule, or every rule of a code, with its pattern, guards and examples
    #[command(after_help = "Example:\n  mcp-census rules show private-key --ruleset v4")]
    Show {
        /// A rule's id, or a finding's code
        id_or_code: String,
        #[arg(long, default_value = DEFAULT, help = RULESET_HELP)]
        ruleset: PathBuf,
    },
    /// Run each rule's examples and compare digests with the lock; exit with 1 on an error
    #[command(after_help = "Example:\n  mcp-census rules check mine.toml")]
    Check {
        /// Built-in names or files [default: every built-in]
        #[arg(value_name = "RULESET")]
        rulesets: Vec<PathBuf>,
        /// A file of "VERSION" = "DIGEST" lines, instead of the built-in lock
        #[arg(long, value_name = "FILE")]
        lock: Option<PathBuf>,
    },
    /// Mutate each blocking rule's must_match examples and report the mutations that are not blocked
    #[command(after_help = "Example:\n  mcp-census rules stress v4")]
    Stress {
        #[arg(default_value = DEFAULT, help = RULESET_HELP)]
        ruleset: PathBuf,
        #[arg(long, value_enum, default_value_t, ignore_case = true)]
        format: StressFormat,
    },
    /// Convert a rule table exported by WARDEN to a ruleset
    #[command(after_help = "Example:\n  mcp-census rules import table.json --out warden.toml")]
    Import {
        /// The JSON that WARDEN's staticScanRuleset() returns
        table: PathBuf,
        /// The file to write; it must not exist [default: standard output]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum ListFormat {
    /// A row for each rule
    #[default]
    Text,
    /// The whole reference
    Markdown,
    /// Every rule in full
    Json,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum StressFormat {
    #[default]
    Text,
    Json,
}

pub fn run(args: Args) -> Result<ExitCode> {
    match args.action {
        Action::New { file, from, version } => {
            let new_ruleset = RulesetDraft::copy(&from, &file, version)?;
            new_ruleset.save(&file)?;
            output::print_stderr(format!("Wrote {}, version {}.", file.display(), new_ruleset.version));
        }
        Action::List { ruleset, format } => {
            let ruleset = Ruleset::load(&ruleset)?;
            match format {
                ListFormat::Text => output::print_document(&rules::describe_overview(&ruleset))?,
                ListFormat::Markdown => output::print_text(&rules::describe_reference(&ruleset).to_markdown())?,
                ListFormat::Json => output::print_json(&RulesetListing::new(&ruleset))?,
            }
        }
        Action::Show { id_or_code, ruleset } => {
            output::print_document(&rules::describe_rules(find_rules_by_name(
                &Ruleset::load(&ruleset)?,
                &id_or_code,
            )?))?;
        }
        Action::Check { rulesets, lock } => {
            let lock = lock.as_deref().map_or_else(|| Ok(Lock::embedded()), Lock::load)?;
            let checks = CheckResult::check_all(&rulesets, &lock)?;
            output::print_document(&rules::describe_checks(&checks))?;
            if checks.iter().any(|checked| checked.outcome.is_err()) {
                return Ok(ExitCode::FAILURE);
            }
        }
        Action::Stress { ruleset, format } => {
            let ruleset = Ruleset::load(&ruleset)?;
            match format {
                StressFormat::Text => output::print_document(&rules::describe_stress(&StressReport::run(&ruleset)))?,
                StressFormat::Json => output::print_json(&StressReport::run(&ruleset))?,
            }
        }
        Action::Import { table, out } => {
            let import = Import::from_file(&table)?;
            match out {
                Some(file) => import.draft.save(&file)?,
                None => output::print_text(&import.draft.text)?,
            }
            output::print_stderr(rules::format_import_summary(&import));
        }
    }
    Ok(ExitCode::SUCCESS)
}
