//! Distinct synthetic tool lists.

use fastrand::Rng;

/// The longest list reported from the registry.
const MAX_TOOL_COUNT: usize = 1376;
/// Lengths are log-uniform up to this, which gives the registry's mean of about 16.
const MAX_TYPICAL_TOOL_COUNT: f64 = 68.0;
const WORDS: [&str; 16] = [
    "returns", "the", "record", "for", "a", "given", "account", "and", "lists", "every", "matching", "item", "with",
    "its", "current", "status",
];

/// The seed and length of a tool list, from which it is regenerated to verify the snapshot.
#[derive(Clone, Copy)]
pub struct ToolList {
    seed: u64,
    length: usize,
}

impl ToolList {
    pub(super) fn random(rng: &mut Rng, length_multiplier: usize) -> Self {
        let length = MAX_TYPICAL_TOOL_COUNT.powf(rng.f64()) as usize * length_multiplier;
        Self { seed: rng.u64(..), length: length.min(MAX_TOOL_COUNT) }
    }

    pub(super) fn with_max_length(rng: &mut Rng) -> Self {
        Self { seed: rng.u64(..), length: MAX_TOOL_COUNT }
    }

    /// Each tool as compact JSON, of about 800 bytes.
    pub fn generate_json(self) -> impl Iterator<Item = String> {
        let mut rng = Rng::with_seed(self.seed);
        (0..self.length).map(move |_| {
            let (name, description, query) = (rng.u64(..), generate_text(&mut rng, 160), generate_text(&mut rng, 40));
            let properties = format!(r#"{{"query":{{"type":"string","description":"{query}"}}}}"#);
            let schema = format!(r#"{{"type":"object","properties":{properties},"required":["query"]}}"#);
            format!(r#"{{"name":"get_{name:x}","description":"{description}","inputSchema":{schema}}}"#)
        })
    }
}

fn generate_text(rng: &mut Rng, max_words: usize) -> String {
    (0..rng.usize(4..=max_words)).map(|_| WORDS[rng.usize(..WORDS.len())]).collect::<Vec<_>>().join(" ")
}
