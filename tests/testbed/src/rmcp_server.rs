//! A real server, built on the official Rust SDK.

use std::sync::Arc;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures::FutureExt;
use futures::future::BoxFuture;
use rmcp::model::{Implementation, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use crate::{Endpoint, Request, ServerDefinition};

pub struct RmcpServer(StreamableHttpService<Catalog, LocalSessionManager>);

impl RmcpServer {
    /// Fails on a tool that rmcp's types cannot represent, such as one with a null schema.
    pub fn new(definition: &ServerDefinition) -> serde_json::Result<Self> {
        let tools = definition.tools.iter().map(|tool| serde_json::from_str(tool.get())).collect::<Result<_, _>>()?;
        let catalog = Catalog { name: definition.name.clone(), tools };
        // By default rmcp answers only under the names of 127.0.0.1.
        let config = StreamableHttpServerConfig::default().disable_allowed_hosts();
        Ok(Self(StreamableHttpService::new(move || Ok(catalog.clone()), Arc::default(), config)))
    }
}

impl Endpoint for RmcpServer {
    fn respond<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Response> {
        let request = axum::http::Request::from_parts(request.head.clone(), Body::from(request.body.clone()));
        self.0.handle(request).map(IntoResponse::into_response).boxed()
    }
}

#[derive(Clone)]
struct Catalog {
    name: String,
    tools: Vec<Tool>,
}

impl ServerHandler for Catalog {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(&self.name, "1.0.0"))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.clone()))
    }
}
