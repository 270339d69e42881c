//! Tool definitions of configured servers, read from saved files.

use std::path::{Path, PathBuf};

use census_data::{Corpus, Error, Result, Server};

use crate::inventory::{ConfiguredServer, Selector};
use crate::redact;

/// Returns each server's definitions file, if any.
///
/// # Errors
///
/// Fails if one selector matches servers with different targets.
pub fn resolve_definition_files<'a>(
    servers: &[ConfiguredServer],
    definition_files: &'a [(Selector, PathBuf)],
) -> Result<Vec<Option<&'a Path>>> {
    for (selector, file) in definition_files {
        let selected: Vec<_> = servers.iter().filter(|server| selector.selects(&server.entry())).collect();
        if let Some([first, second]) = selected.array_windows().find(|[a, b]| !a.identity.has_target_of(&b.identity)) {
            let (first, second) = (first.entry(), second.entry());
            let message = format!("is given for different servers, {first} and {second}; choose one as NAME@CONFIG");
            return Err(Error::invalid_input(file, message));
        }
    }
    let find_file = |server: &ConfiguredServer| {
        definition_files.iter().rfind(|(selector, _)| selector.selects(&server.entry())).map(|(_, file)| file.as_path())
    };
    Ok(servers.iter().map(find_file).collect())
}

/// Applies `extract` to the only server in `file`, or to the one called `name` if there are several.
pub(crate) fn read_server<T: Send>(file: &Corpus, name: &str, extract: impl Fn(&Server) -> T + Sync) -> Result<T> {
    let mut candidates = Vec::new();
    // Two servers suffice to detect that there are several servers, and two more that the name is ambiguous.
    let collect = |(is_named, value)| {
        candidates.extend((candidates.len() < if is_named { 4 } else { 2 }).then_some((is_named, value)))
    };
    file.map(|server| (redact::redact_name(&server.name) == name, extract(server)), collect)?;
    if candidates.len() > 1 {
        candidates.retain(|(is_named, _)| *is_named);
    }
    let ambiguous =
        |_| Error::invalid_input(file.path(), format!("contains several servers, and not exactly one named `{name}`"));
    <[_; 1]>::try_from(candidates).map(|[(_, value)]| value).map_err(ambiguous)
}
