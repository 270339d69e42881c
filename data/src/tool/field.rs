//! The six fields of a tool that its digest covers, and the spellings that SDKs and model APIs give them.

use strum::VariantArray;

/// A digested field of a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum ToolField {
    /// `name`.
    Name,
    /// `title`.
    Title,
    /// `description`.
    Description,
    /// `inputSchema`.
    InputSchema,
    /// `outputSchema`.
    OutputSchema,
    /// `annotations`.
    Annotations,
}

/// The MCP keys, in the order of [`ToolField`].
pub(super) const MCP_KEYS: [&str; 6] = ["name", "title", "description", "inputSchema", "outputSchema", "annotations"];

const ALIASES: [(&str, ToolField); 3] = [
    ("parameters", ToolField::InputSchema),
    ("parametersJsonSchema", ToolField::InputSchema),
    ("responseJsonSchema", ToolField::OutputSchema),
];

impl ToolField {
    /// Returns the field that `key` names in the MCP spelling.
    #[inline]
    pub(super) fn from_mcp_key(key: &str) -> Option<Self> {
        MCP_KEYS.iter().position(|mcp_key| *mcp_key == key).map(|index| Self::VARIANTS[index])
    }

    /// Returns the field that `key` names in any known spelling, such as `input_schema` or `parameters`.
    pub fn from_key(key: &str) -> Option<Self> {
        let mut spellings = MCP_KEYS.into_iter().zip(Self::VARIANTS.iter().copied()).chain(ALIASES);
        Self::from_mcp_key(key).or_else(|| spellings.find(|(known, _)| is_same_key(key, known)).map(|(_, field)| field))
    }

    /// Whether `key` names an object that contains the definition: OpenAI's `function` or Bedrock's `toolSpec`.
    pub fn is_wrapper_key(key: &str) -> bool {
        is_same_key(key, "function") || is_same_key(key, "toolSpec")
    }

    /// The MCP key as a JSON string token.
    pub(super) fn to_key_token(self) -> &'static str {
        [r#""name""#, r#""title""#, r#""description""#, r#""inputSchema""#, r#""outputSchema""#, r#""annotations""#]
            [self as usize]
    }
}

/// Compares `key` with `camel_case_key`, ignoring letter case, `_` and `-`.
pub fn is_same_key(key: &str, camel_case_key: &str) -> bool {
    let letters = key.bytes().filter(|byte| !matches!(byte, b'_' | b'-'));
    key.len() >= camel_case_key.len()
        && !key.starts_with('_')
        && letters
            .map(|byte| byte.to_ascii_lowercase())
            .eq(camel_case_key.bytes().map(|byte| byte.to_ascii_lowercase()))
}
