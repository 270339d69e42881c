//! Separates the program from its arguments, since some clients accept a whole command line as `command`.

use crate::redact::ELLIPSIS;

const SEPARATORS: [char; 2] = ['/', '\\'];
const WINDOWS_EXTENSIONS: [&str; 3] = [".exe", ".cmd", ".bat"];
const WELL_KNOWN_PROGRAMS: [&str; 18] = [
    "npx", "npm", "pnpm", "pnpx", "yarn", "bun", "bunx", "uv", "uvx", "node", "deno", "python", "python3", "docker",
    "sh", "bash", "cmd", "env",
];
/// As in `Program Files (x86)`.
const MAX_SPACES_IN_DIRECTORY_NAME: usize = 2;

/// Splits `command` into words without file system access, so that the result is the same on every machine.
pub(crate) fn split_command(command: &str) -> Option<Vec<String>> {
    let command = command.trim();
    let is_path = is_rooted(command) || !command.contains(char::is_whitespace);
    let (program, rest) = command.split_at(if is_path { measure_path_length(command) } else { 0 });
    let program = is_path.then(|| program.to_owned());
    Some(program.into_iter().chain(shlex::split(&rest.replace('\\', "/"))?).collect())
}

fn is_rooted(text: &str) -> bool {
    text.starts_with(['/', '\\', '~', '.', '$', '%']) || matches!(text.as_bytes(), [_, b':', b'/' | b'\\', ..])
}

/// Returns the byte length of the leading path. It extends past a space while it names no program and the next
/// words look like path components.
fn measure_path_length(line: &str) -> usize {
    let has_extension =
        |path: &str| WINDOWS_EXTENSIONS.iter().any(|extension| path.to_ascii_lowercase().ends_with(extension));
    let mut words = line.split(char::is_whitespace);
    let mut length = words.next().map_or(0, str::len);
    let mut pending = Vec::new();
    for word in words {
        let path = &line[..length];
        let is_complete = has_extension(path) || is_well_known(path) || path.rsplit(SEPARATORS).nth(1) == Some("bin");
        let is_argument = is_rooted(word) || word.starts_with(['-', '"', '\'']) || word.contains(['=', ':']);
        pending.push(word);
        let extended_path = [path, &pending.join(" ")].join(" ");
        if is_complete
            || is_argument
            || pending.len() > MAX_SPACES_IN_DIRECTORY_NAME
            || !line.starts_with(&extended_path)
        {
            break;
        } else if word.contains(SEPARATORS) || has_extension(word) {
            length = extended_path.len();
            pending.clear();
        }
    }
    length
}

/// Returns the lowercase file name of `program` without a Windows extension.
pub(crate) fn get_program_stem(program: &str) -> String {
    let file = program.rsplit(SEPARATORS).next().unwrap_or(program).to_ascii_lowercase();
    WINDOWS_EXTENSIONS.iter().find_map(|extension| file.strip_suffix(extension)).unwrap_or(&file).to_owned()
}

pub(crate) fn is_well_known(program: &str) -> bool {
    WELL_KNOWN_PROGRAMS.contains(&&*get_program_stem(program))
}

/// Returns the program with possible secrets redacted, or `None` if `words` has no program.
pub(crate) fn redact_program(words: &[String]) -> Option<String> {
    let index = words.iter().position(|word| !word.contains('='))?;
    let program = Some(&words[index]).filter(|word| !word.contains("://"))?;
    let first_component = program.split(['/', '\\', '?', '#']).next().unwrap_or_default();
    // The word may be the rest of a variable's value, or a URL without its scheme.
    Some(if (index > 0 && !is_well_known(program)) || first_component.contains('@') {
        ELLIPSIS.to_owned()
    } else if is_rooted(program) || first_component == program {
        program.clone()
    } else {
        format!("{first_component}/{ELLIPSIS}")
    })
}
