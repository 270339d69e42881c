//! The handshake of each protocol generation, and the server metadata that it returns.

use std::time::Duration;

use census_data::json::Json;
use census_data::{Outcome, is_same_key};
use serde_json::value::RawValue;

use super::channel::Channel;
use super::message::{LEGACY_VERSIONS, MODERN_VERSION, Message, ProtocolVersion};
use super::reply::{self, ErrorCode, RequestError};
use crate::net::{AttemptClient, Failure, FailureKind};

pub(crate) struct HandshakeInfo {
    pub protocol_version: String,
    pub server_info: Option<Box<RawValue>>,
    pub instructions: Option<Box<RawValue>>,
}

impl HandshakeInfo {
    /// For a modern server that is listed without `server/discover`.
    pub(crate) fn without_discovery() -> Self {
        Self { protocol_version: MODERN_VERSION.as_str().to_owned(), server_info: None, instructions: None }
    }

    fn from_result(result: Json, version: &str) -> Result<Self, Failure> {
        let compact_non_null = |value: Option<Json>| reply::compact_value(value.filter(|value| !value.is_null())?).ok();
        let modern_info = result.get("_meta").and_then(|meta| meta.get("io.modelcontextprotocol/serverInfo"));
        Ok(Self {
            protocol_version: version.to_owned(),
            server_info: compact_non_null(result.get("serverInfo").or(modern_info)),
            instructions: read_instructions(result)?,
        })
    }
}

/// The values of a repeated `instructions` key become one array, so that none is left unscanned.
fn read_instructions(result: Json) -> Result<Option<Box<RawValue>>, Failure> {
    let members = result.members().into_iter();
    let values = members.filter(|(key, value)| is_same_key(key, "instructions") && !value.is_null());
    let text = match values.map(|(_, value)| value.text()).collect::<Vec<_>>().as_slice() {
        [] => return Ok(None),
        [value] => (*value).to_owned(),
        values => format!("[{}]", values.join(",")),
    };
    reply::compact_value(Json::parse(&text).expect("nested no deeper than the result")).map(Some)
}

pub(crate) async fn discover(channel: &mut impl Channel) -> Result<HandshakeInfo, RequestError> {
    let reply = channel.send_request(Message::Discover).await?;
    let result = reply.json();
    // Some servers answer every unknown method with an empty result.
    if result.get("supportedVersions").is_some_and(|versions| versions.text().contains(MODERN_VERSION.as_str())) {
        return Ok(HandshakeInfo::from_result(result, MODERN_VERSION.as_str())?);
    }
    Err(RequestError::new(Outcome::ProtocolError, format_args!("discovery does not offer {}", MODERN_VERSION.as_str())))
}

/// Offers `offered_version`, then older revisions while the server rejects it. `notification_timeout` applies to
/// `notifications/initialized`.
pub(crate) async fn initialize(
    client: &AttemptClient,
    channel: &mut impl Channel,
    mut offered_version: &'static ProtocolVersion,
    notification_timeout: Duration,
) -> Result<HandshakeInfo, RequestError> {
    let reply = loop {
        match channel.send_request(Message::Initialize(offered_version)).await {
            Ok(reply) => break reply,
            Err(request_error) => {
                offered_version = select_older_version(offered_version, &request_error).ok_or(request_error)?
            }
        }
        tracing::info!(version = offered_version.as_str(), "falling back to an older protocol version");
    };
    let result = reply.json();
    if !result.is_object() {
        return Err(RequestError::new(Outcome::NotMcp, "the result of `initialize` is not an object"));
    }
    let negotiated_version = result.get("protocolVersion").and_then(Json::as_str);
    let handshake_info =
        HandshakeInfo::from_result(result, negotiated_version.as_deref().unwrap_or(offered_version.as_str()))?;
    // Servers that fail on the notification often still list their tools.
    match client
        .run_with_timeout(notification_timeout, channel.send_initialized(&handshake_info.protocol_version))
        .await
    {
        Err(failure) if failure.kind == FailureKind::LocalResources => Err(failure.into()),
        _ => Ok(handshake_info),
    }
}

/// Returns the newest legacy revision that an unsupported-version error lists.
pub(crate) fn find_supported_legacy_version(request_error: &RequestError) -> Option<&'static ProtocolVersion> {
    let error = request_error.error.as_ref().filter(|error| error.code == ErrorCode::UNSUPPORTED_PROTOCOL_VERSION)?;
    LEGACY_VERSIONS.iter().find(|version| error.text.contains(version.as_str()))
}

fn select_older_version(
    rejected_version: &ProtocolVersion,
    request_error: &RequestError,
) -> Option<&'static ProtocolVersion> {
    let error_text = request_error.error.as_ref().map_or(String::new(), |error| error.text.to_lowercase());
    let mut older_versions = LEGACY_VERSIONS.iter().skip_while(|version| *version != rejected_version).skip(1);
    if !matches!(request_error.status(), None | Some(400)) {
        return None;
    }
    if let Some(listed_version) = older_versions.clone().find(|version| error_text.contains(version.as_str())) {
        return Some(listed_version);
    }
    // A 400 without details justifies one fallback. Further fallbacks require an error that mentions the version.
    let is_first_http_rejection = request_error.status().is_some() && *rejected_version == LEGACY_VERSIONS[0];
    older_versions.next().filter(|_| {
        !error_text.contains(MODERN_VERSION.as_str()) && (error_text.contains("version") || is_first_http_rejection)
    })
}
