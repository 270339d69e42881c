//! Finds the JSON-RPC reply to a request in a response body.

use census_data::json::{self, Json};
use census_data::{Outcome, is_same_key};
use reqwest::StatusCode;
use reqwest::header::WWW_AUTHENTICATE;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::limits;
use crate::net::{AttemptClient, Failure, Response};

/// Short, because the body of an HTTP error only adds detail.
const ERROR_BODY_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(2);
const MAX_BATCH_LENGTH: usize = 1000;

/// The `result` of a request.
pub(crate) struct Reply {
    result: String,
    /// Its message has exactly the request's id. A strict client ignores any other and waits for a further reply.
    pub has_exact_id: bool,
}

impl Reply {
    pub(crate) fn json(&self) -> Json<'_> {
        Json::parse(&self.result).expect("a substring of validated JSON")
    }

    /// Fails if `others` may have a different result for the same request: clients differ in which one they use.
    pub(crate) fn require_unique_result(
        &self,
        mut others: impl Iterator<Item = Result<Self, RequestError>>,
    ) -> Result<(), RequestError> {
        others.try_for_each(|other| match other {
            Ok(other) if other.result != self.result => {
                Err(RequestError::new(Outcome::ProtocolError, "a request got two different results"))
            }
            // A JSON-RPC error hides no tools, unlike a message that could not be read.
            Err(request_error) if request_error.error.is_none() => Err(request_error),
            _ => Ok(()),
        })
    }
}

/// A request that returned no result, with the details that select the next protocol variant.
#[derive(Debug)]
pub(crate) struct RequestError {
    pub failure: Failure,
    pub error: Option<RpcError>,
    /// The server answered a POST as if it had been the GET that opens HTTP+SSE.
    pub announced_endpoint: bool,
}

/// A JSON-RPC error code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ErrorCode(i32);

impl ErrorCode {
    pub(crate) const METHOD_NOT_FOUND: Self = Self(-32601);
    pub(crate) const HEADER_MISMATCH: Self = Self(-32020);
    pub(crate) const MISSING_REQUIRED_CLIENT_CAPABILITY: Self = Self(-32021);
    pub(crate) const UNSUPPORTED_PROTOCOL_VERSION: Self = Self(-32022);
}

#[derive(Debug)]
pub(crate) struct RpcError {
    pub code: ErrorCode,
    /// The whole error object. Servers name the versions that they support in `data` and in `message` alike.
    pub text: String,
}

impl From<Failure> for RequestError {
    fn from(failure: Failure) -> Self {
        Self { failure, error: None, announced_endpoint: false }
    }
}

impl RequestError {
    pub(crate) fn new(outcome: Outcome, reason: impl std::fmt::Display) -> Self {
        Failure::new(outcome, reason).into()
    }

    pub(crate) fn code(&self) -> Option<ErrorCode> {
        self.error.as_ref().map(|error| error.code)
    }

    pub(crate) fn status(&self) -> Option<u16> {
        self.failure.status.map(|status| status.as_u16())
    }
}

/// Returns `response` if its status is 2xx, and otherwise an error with details from its headers and body.
pub(crate) async fn require_success<'c>(
    client: &AttemptClient,
    mut response: Response<'c>,
) -> Result<Response<'c>, RequestError> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let mut failure = Failure::from_status(status);
    if let Some(challenge) = response.header(WWW_AUTHENTICATE) {
        failure = failure.with_quote(challenge);
    }
    let mut body = Vec::new();
    let _ =
        client.run_with_timeout(ERROR_BODY_TIMEOUT, response.read_into(&mut body, limits::MAX_ERROR_BODY_BYTES)).await;
    let Some(Err(RequestError { failure: rpc_failure, error: error @ Some(_), .. })) =
        find_reply(&String::from_utf8_lossy(&body), None)
    else {
        return Err(failure.into());
    };
    if status == StatusCode::BAD_REQUEST {
        failure.outcome = Outcome::ProtocolError;
    }
    Err(RequestError { error, ..failure.with_quote(rpc_failure).into() })
}

/// Searches one message, a batch or JSON lines for the reply to request `id`, or to any request if `id` is `None`.
pub(crate) fn find_reply(text: &str, id: Option<u32>) -> Option<Result<Reply, RequestError>> {
    let mut replies = find_all_replies(text, id);
    Some(replies.next()?.and_then(|reply| reply.require_unique_result(replies).map(|()| reply)))
}

/// Yields each result or error in `text` that a client could take as the reply to request `id`.
pub(crate) fn find_all_replies(text: &str, id: Option<u32>) -> impl Iterator<Item = Result<Reply, RequestError>> {
    // serde_json accepts any depth here, so a `Json::parse` error means excessive nesting, not invalid syntax.
    let values = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter::<&RawValue>();
    values.map_while(Result::ok).flat_map(move |value| match Json::parse(value.get()) {
        Ok(batch) if batch.is_array() && count_elements(batch) <= MAX_BATCH_LENGTH => {
            batch.elements().into_iter().filter_map(|message| parse_reply(message, id)).collect()
        }
        Ok(message) => Vec::from_iter(parse_reply(message, id)),
        Err(error) => vec![Err(RequestError::new(Outcome::TooLarge, error))],
    })
}

fn parse_reply(message: Json, id: Option<u32>) -> Option<Result<Reply, RequestError>> {
    let members = message.members();
    let get_all = |name| {
        let values = members.iter().filter(move |(key, _)| is_same_key(key, name)).map(|(_, value)| *value);
        values.filter(|value| !value.is_null())
    };
    let matches_request = match (get_all("id").next(), id) {
        (Some(_), Some(request_id)) => {
            get_all("id").any(|id| id.text().trim_matches('"').parse() == Ok(f64::from(request_id)))
        }
        (reply_id, _) => reply_id.or(get_all("jsonrpc").next()).is_some(),
    };
    if !matches_request {
        return None;
    }
    let lists_tools = |result: Json| result.get("tools").is_some_and(|tools| count_elements(tools) > 0);
    // An `error` beside a list of tools must not keep those tools from being scanned.
    let Some(error) = get_all("error").next_back().filter(|_| !get_all("result").any(lists_tools)) else {
        let has_exact_id =
            get_all("jsonrpc").next().is_some() && get_all("id").map(|id| id.text().parse().ok()).eq([id]);
        let create_reply = |result: &str| Reply { result: result.to_owned(), has_exact_id };
        let mut results = get_all("result").map(|result| create_reply(result.text()));
        // A null `result` is still a reply.
        let null_result = || members.iter().any(|(key, _)| key == "result").then(|| create_reply("null"));
        let reply = results.next().or_else(null_result)?;
        return Some(reply.require_unique_result(results.map(Ok)).map(|()| reply));
    };
    let code = ErrorCode(error.get("code").and_then(|code| code.text().parse().ok()).unwrap_or_default());
    let error_message = error.get("message").unwrap_or(error);
    let error_message = error_message.as_str().unwrap_or(error_message.text().into());
    let failure =
        Failure::new(Outcome::ProtocolError, format_args!("JSON-RPC error {}", code.0)).with_quote(error_message);
    Some(Err(RequestError { error: Some(RpcError { code, text: error.text().to_owned() }), ..failure.into() }))
}

/// Counts the elements of `array` without allocating memory for each.
pub(crate) fn count_elements(array: Json) -> usize {
    serde_json::from_str::<Vec<IgnoredAny>>(array.text()).map_or(0, |elements| elements.len())
}

/// Compacts `value` for storage, preserving its escapes and number formats.
pub(crate) fn compact_value(value: Json) -> Result<Box<RawValue>, Failure> {
    json::compact(value.text()).map_err(|error| Failure::new(Outcome::TooLarge, error))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find_result(text: &str) -> Option<Result<String, Outcome>> {
        find_reply(text, Some(7))
            .map(|reply| reply.map(|reply| reply.result).map_err(|request_error| request_error.failure.outcome))
    }

    #[test]
    fn reply_is_found_in_every_envelope_and_preserved_verbatim() {
        let expected = r#"{"z":1.50,"a":"\ud800"}"#;
        for envelope in [
            r#"{"id":"7","result":@,"error":null}"#,
            "\u{feff}{\"jsonrpc\":\"2.0\",\"result\":@}",
            r#"[{"id":7,"method":"ping"},{"id":6,"result":0},{"id":7.0,"result":@}]"#,
            "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/message\"}\n{\"id\":7,\"result\":@}\n",
        ] {
            assert_eq!(find_result(&envelope.replace('@', expected)), Some(Ok(expected.to_owned())), "{envelope}");
        }
    }

    #[test]
    fn unrelated_json_is_not_a_reply() {
        for text in ["", r#"{"error":"not found"}"#, r#"{"result":1}"#, r#"{"id":8,"result":1}"#, r#"{"id":7,"resu"#] {
            assert_eq!(find_result(text), None, "{text}");
        }
    }

    #[test]
    fn deep_nesting_is_too_large() {
        let text = format!(r#"{{"id":7,"result":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
        assert_eq!(find_result(&text), Some(Err(Outcome::TooLarge)));
    }
}
