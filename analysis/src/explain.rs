//! Every match on one server, and whether a guard dropped it.

use census_data::{Corpus, Error, Outcome, Result, Server, Tool, escape_invisible};
use census_rulesets::{Hit, Ruleset, Scanner};

use crate::LabelKey;

/// All matches on one server, including those that a guard dropped.
#[derive(Debug)]
pub struct Explanation<'r> {
    /// The server's name.
    pub server: String,
    /// The matches, ordered by tool index.
    pub matches: Vec<ExplainedMatch<'r>>,
}

/// One match with its tool name and label key.
#[derive(Debug)]
pub struct ExplainedMatch<'r> {
    /// The tool's name; `None` for server-level text or an unnamed tool.
    pub tool: Option<String>,
    /// The scanner's hit.
    pub hit: Hit<'r>,
    /// The key under which the match can be labelled.
    pub label_key: LabelKey,
}

impl<'r> Explanation<'r> {
    /// Returns an explanation for each record named `name`, restricted to `tool` if given.
    ///
    /// # Errors
    ///
    /// Fails if the server or tool does not exist, or the server did not answer.
    pub fn explain_server(corpus: &Corpus, ruleset: &'r Ruleset, name: &str, tool: Option<&str>) -> Result<Vec<Self>> {
        let explain = |server: &Server| {
            let has_tool = |name| server.tools.iter().any(|tool| tool.name().as_deref() == Some(name));
            match tool {
                _ if !server.is_answered() => {
                    Err(format!("{name} did not answer ({}), so it has no verdict", server.outcome))
                }
                Some(tool) if !has_tool(tool) => Err(format!("{name} has no tool named {tool}")),
                _ => Ok(Self::scan_server(server, ruleset, tool)),
            }
        };
        let (mut explanations, mut similar_names, lowercase_name) = (Vec::new(), Vec::new(), name.to_lowercase());
        corpus.map(
            |server| if server.name == name { Ok(explain(server)) } else { Err(server.name.to_string()) },
            |server| match server {
                Ok(explanation) => explanations.push(explanation),
                Err(other_name) if similar_names.len() < 5 && other_name.to_lowercase().contains(&lowercase_name) => {
                    similar_names.push(other_name)
                }
                Err(_) => {}
            },
        )?;
        if explanations.is_empty() {
            let hint =
                if similar_names.is_empty() { String::new() } else { format!("; it has {}", similar_names.join(", ")) };
            explanations.push(Err(format!("has no server named {name}{hint}")));
        }
        explanations
            .into_iter()
            .collect::<Result<_, _>>()
            .map_err(|message| Error::invalid_input(corpus.path(), escape_invisible(&message)))
    }

    /// Scans `text` as a tool description.
    pub fn from_text(text: &str, ruleset: &'r Ruleset) -> Self {
        let definition = serde_json::json!({"description": text}).to_string();
        let tools = vec![Tool::parse(&definition).expect("`definition` is valid JSON")];
        let server = Server { name: "text".into(), url: None, outcome: Outcome::Ok, tools, extra_fields: Vec::new() };
        Self::scan_server(&server, ruleset, None)
    }

    fn scan_server(server: &Server, ruleset: &'r Ruleset, tool_filter: Option<&str>) -> Self {
        let mut hits = Scanner::new([ruleset]).with_later_matches().scan(server).remove(0);
        hits.sort_by_key(|hit| hit.tool);
        let explained = hits.into_iter().map(|hit| {
            let tool = hit.tool.and_then(|index| server.tools[index].name()).map(Into::into);
            ExplainedMatch { tool, label_key: LabelKey::from_excerpt(&hit.excerpt), hit }
        });
        let matches =
            explained.filter(|explained| tool_filter.is_none() || explained.tool.as_deref() == tool_filter).collect();
        Self { server: server.name.to_string(), matches }
    }
}
