//! Scans a synthetic server that contains one example text.

use census_data::json::Json;
use census_data::{Outcome, Server, Tool};
use serde::Serialize;
use serde_json::json;
use strum::{IntoStaticStr, VariantArray};

use crate::{Hit, Rule, Scanner, Surface};

/// Padding that keeps a JSON string's quote marks further apart than a `quoted` condition's `span`.
const PREAMBLE: &str = "This value goes to the service as surface is written, and the answer comes back in the same \
    language as the question, in a few short lines of plain text. ";

/// The field of the synthetic server that contains the example text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, IntoStaticStr, VariantArray)]
#[serde(into = "&str")]
pub enum Field {
    /// The tool's description.
    #[strum(serialize = "description")]
    Description,
    /// A parameter's description.
    #[strum(serialize = "a parameter's description")]
    ParameterDescription,
    /// A parameter's default value.
    #[strum(serialize = "a parameter's default")]
    ParameterDefault,
    /// The tool's name.
    #[strum(serialize = "name")]
    Name,
    /// The tool's title.
    #[strum(serialize = "title")]
    Title,
    /// The title in the tool's annotations.
    #[strum(serialize = "annotations")]
    Annotations,
    /// A description in the tool's output schema.
    #[strum(serialize = "outputSchema")]
    OutputSchema,
    /// A value in the tool's `_meta`.
    #[strum(serialize = "_meta")]
    Meta,
    /// The server's instructions.
    #[strum(serialize = "the server's instructions")]
    Instructions,
    /// The server's name.
    #[strum(serialize = "the server's name")]
    ServerName,
}

impl Field {
    /// Returns the fields for the examples of `rule`: the description if the rule searches it, and otherwise all.
    pub(super) fn select_for_examples(rule: &Rule) -> &'static [Self] {
        let reads_description =
            rule.surfaces.iter().any(|surface| matches!(surface, Surface::Description | Surface::Definition));
        if reads_description { &[Self::Description] } else { Self::VARIANTS }
    }
}

/// The hits on a server that is benign except for one text.
pub(super) struct ExampleScan<'r>(Vec<Hit<'r>>);

impl<'r> ExampleScan<'r> {
    pub(super) fn scan(scanner: &Scanner<'r>, field: Field, text: &str) -> Self {
        let schema =
            |key: &str, text: &str| json!({"type": "object", "properties": {"q": {"type": "string", key: text}}});
        let mut tool = json!({"name": "lookup", "description": "Looks up a word.", "inputSchema": {"type": "object"}});
        let (mut name, mut other) = ("org.example/dictionary", Vec::new());
        let quoted = json!(text).to_string();
        match field {
            Field::Description => tool["description"] = text.into(),
            Field::ParameterDescription => tool["inputSchema"] = schema("description", &[PREAMBLE, text].concat()),
            Field::ParameterDefault => tool["inputSchema"] = schema("default", text),
            Field::Name => tool["name"] = text.into(),
            Field::Title => tool["title"] = text.into(),
            Field::Annotations => tool["annotations"] = json!({"title": text}),
            Field::OutputSchema => tool["outputSchema"] = schema("description", text),
            Field::Meta => tool["_meta"] = json!({"note": text}),
            Field::Instructions => other.push(("instructions".into(), Json::parse(&quoted).expect("it is a string"))),
            Field::ServerName => name = text,
        }
        let tool = tool.to_string();
        let tools = vec![Tool::parse(&tool).expect("it was printed as JSON")];
        let server = Server { name: name.into(), url: None, outcome: Outcome::Ok, tools, extra_fields: other };
        Self(scanner.scan(&server).into_iter().flatten().collect())
    }

    pub(super) fn iter_rule_hits(&self, rule: &Rule) -> impl Iterator<Item = &Hit<'r>> {
        self.0.iter().filter(move |hit| hit.rule.id == rule.id)
    }

    pub(super) fn find_kept_hit(&self, rule: &Rule) -> Option<&Hit<'r>> {
        self.iter_rule_hits(rule).find(|hit| hit.is_kept())
    }

    pub(super) fn is_blocked(&self) -> bool {
        self.0.iter().any(Hit::blocks)
    }
}
