//! The summary that is printed after a crawl.

use std::fmt;
use std::path::Path;

use census_data::snapshot::{Counts, Manifest};
use census_data::{Outcome, escape_invisible};

/// Formats the counts and digest in `manifest`, for the snapshot in `directory`.
pub fn format_summary(directory: &Path, manifest: &Manifest) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let Counts { entries, servers, servers_answered, endpoints, tools, outcomes } = &manifest.counts;
        writeln!(f, "{entries} entries, {servers} servers, {endpoints} endpoints")?;
        for (outcome, count) in outcomes {
            writeln!(f, "{count:>8}  {outcome}")?;
        }
        writeln!(f, "{servers_answered} servers answered with {tools} tools")?;
        if *servers_answered == 0 && outcomes.contains_key(&Outcome::RefusedAddress) {
            writeln!(f, "private addresses were refused; if they are yours, crawl again with --allow-private")?;
        }
        for reason in &manifest.partial {
            writeln!(f, "partial: {}", escape_invisible(reason))?;
        }
        writeln!(f, "sealed {} as {}", directory.display(), manifest.digest)
    })
}
