//! The rulesets embedded in the binary.

/// The name and TOML source of each built-in ruleset.
pub const BUILT_IN: [(&str, &str); 3] = [
    ("v3", include_str!("../../v3.toml")),
    ("v4", include_str!("../../v4.toml")),
    ("v5", include_str!("../../v5.toml")),
];

/// The name of the default ruleset.
pub const DEFAULT: &str = "v5";

/// Returns the source of the built-in ruleset `name`, which may be written `v4`, `V4` or `4`.
pub fn find_built_in_source(name: &std::path::Path) -> Option<&'static str> {
    let is_named = |built_in: &str| name.as_os_str().eq_ignore_ascii_case(built_in) || name == &built_in[1..];
    BUILT_IN.iter().find(|(built_in, _)| is_named(built_in)).map(|(_, text)| *text)
}
