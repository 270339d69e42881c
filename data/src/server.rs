//! One server's record, the unit of every input and export.

use std::borrow::Cow;

use url::Url;

use crate::json::{Json, quote};
use crate::limits::{Limit, MAX_NAME_BYTES, MAX_SERVER_TOOLS, MAX_TOOL_BYTES, MAX_URL_BYTES};
use crate::{EndpointView, Outcome, Tool, get_registrable_domain};

/// A server and its tools, borrowed from the input text.
#[derive(Clone, Debug)]
pub struct Server<'a> {
    /// The server name.
    pub name: Cow<'a, str>,
    /// The URL of the primary endpoint.
    pub url: Option<Cow<'a, str>>,
    /// The outcome of the primary endpoint.
    pub outcome: Outcome,
    /// The tool definitions, in received order.
    pub tools: Vec<Tool<'a>>,
    /// Every other key of the record, in received order.
    pub extra_fields: Vec<(Cow<'a, str>, Json<'a>)>,
}

impl<'a> Server<'a> {
    /// Whether the outcome is `ok`. Only such a server has a verdict.
    pub fn is_answered(&self) -> bool {
        self.outcome == Outcome::Ok
    }

    /// Returns the last extra field named `key`, unless it is null.
    pub fn get(&self, key: &str) -> Option<Json<'a>> {
        self.extra_fields
            .iter()
            .rfind(|(name, _)| name == key)
            .map(|(_, value)| *value)
            .filter(|value| !value.is_null())
    }

    /// Returns [`Self::get`] converted by [`Json::to_js_string`].
    pub fn get_text(&self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key).map(Json::to_js_string)
    }

    /// Returns the raw elements of `endpoints`, which only a crawled or HISTOR record has.
    pub fn endpoints(&self) -> Vec<Json<'a>> {
        self.get("endpoints").map(Json::elements).unwrap_or_default()
    }

    /// Returns a typed view of each element of `endpoints`.
    pub fn iter_endpoints(&self) -> impl Iterator<Item = EndpointView<'a>> + use<'a> {
        self.endpoints().into_iter().map(EndpointView)
    }

    /// Returns the distinct `instructions` of the record, of its `server` member (FastMCP's dump) and of its endpoints.
    pub fn collect_instructions(&self) -> Vec<Json<'a>> {
        let nested = self
            .iter_endpoints()
            .filter_map(EndpointView::instructions)
            .chain(self.get("server").and_then(|server| server.get("instructions")));
        let own = self.extra_fields.iter().filter(|(key, _)| key == "instructions").map(|(_, value)| *value);
        let mut values: Vec<Json> = nested.chain(own).filter(|instructions| !instructions.is_null()).collect();
        values.sort_by_key(|instructions| instructions.text());
        values.dedup_by_key(|instructions| instructions.text());
        values
    }

    /// Returns the part of the name before the first `/`.
    pub fn namespace(&self) -> &str {
        self.name.split_once('/').map_or(&self.name, |(namespace, _)| namespace)
    }

    /// Returns the registrable domain of `url`, or the namespace if there is none.
    pub fn operator(&self) -> String {
        let domain = self.url.as_deref().and_then(|url| get_registrable_domain(&Url::parse(url).ok()?));
        domain.unwrap_or_else(|| self.namespace().to_owned())
    }

    /// Marks the server as `too_large` if it answered and exceeds a limit other than its record's size.
    pub fn enforce_limits(&mut self) {
        if let Some(limit) = self.find_exceeded_limit() {
            self.mark_too_large(limit);
        }
    }

    /// Returns the limit that [`Self::enforce_limits`] would record.
    pub(crate) fn find_exceeded_limit(&self) -> Option<Limit> {
        let has_long_name = |tool: &Tool| {
            // Escapes only shorten a string, and no other value grows sixfold when it is printed.
            tool.name.is_some_and(|name| {
                name.text().len() > MAX_NAME_BYTES / 6 && name.to_js_string().len() > MAX_NAME_BYTES
            })
        };
        if !self.is_answered() {
            None
        } else if self.tools.len() > MAX_SERVER_TOOLS {
            Some(Limit::ToolCount)
        } else if self.tools.iter().any(|tool| tool.raw.text().len() > MAX_TOOL_BYTES) {
            Some(Limit::ToolBytes)
        } else if self.name.len() > MAX_NAME_BYTES || self.tools.iter().any(has_long_name) {
            Some(Limit::NameBytes)
        } else {
            self.url.as_ref().is_some_and(|url| url.len() > MAX_URL_BYTES).then_some(Limit::UrlBytes)
        }
    }

    /// Sets the outcome to `too_large` and records `limit`. The tools are dropped only if they are too many to keep.
    pub fn mark_too_large(&mut self, limit: Limit) {
        self.outcome = Outcome::TooLarge;
        if matches!(limit, Limit::ServerBytes | Limit::ToolCount) {
            self.tools = Vec::new();
        }
        self.extra_fields
            .push(("exceededLimit".into(), Json::parse(limit.to_json_token()).expect("a string token is JSON")));
    }

    /// Appends the record as one line of JSON Lines.
    pub fn write_line(&self, output: &mut String) {
        let url = self.url.as_deref().map_or_else(|| "null".to_owned(), quote);
        output.extend(["{\"name\":", &quote(&self.name), ",\"url\":", &url, ",\"outcome\":\"", self.outcome.into()]);
        output.push_str("\",\"tools\":[");
        for (index, tool) in self.tools.iter().enumerate() {
            output.extend([if index > 0 { "," } else { "" }, &tool.raw.to_compact()]);
        }
        output.push(']');
        for (key, value) in &self.extra_fields {
            output.extend([",", &quote(key), ":", &value.to_compact()]);
        }
        output.push_str("}\n");
    }
}
