//! The sources of a crawl's entries, and the selection among them.

mod catalog;
mod pager;
mod targets;

use std::sync::Arc;

use census_data::RegistryEntry;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use serde::{Deserialize, Serialize};

pub(crate) use self::catalog::Catalog;
use self::pager::RegistryPager;
pub use self::targets::{TargetList, read_targets};
use crate::net::Network;
use crate::{Error, Settings, Source};

pub(crate) struct Page {
    pub entries: Vec<RegistryEntry>,
    /// Items that have no name, and so cannot be stored.
    pub unreadable_count: usize,
    pub next: PagePosition,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum PagePosition {
    #[default]
    Start,
    Cursor(String),
    End,
    /// Pagination cannot continue, for the given reason.
    #[serde(rename = "stuck")]
    Aborted(String),
}

impl PagePosition {
    pub(crate) fn is_last(&self) -> bool {
        matches!(self, Self::End | Self::Aborted(_))
    }
}

/// Streams the pages from `position`. Nothing is prefetched, so dropping the stream stops all requests.
pub(crate) fn stream_pages(
    network: &Arc<Network>,
    settings: &Settings,
    position: PagePosition,
) -> Result<BoxStream<'static, Result<Page, Error>>, Error> {
    Ok(match &settings.source {
        Source::Targets(urls) => stream::iter([Ok(targets::build_page(urls))]).boxed(),
        Source::Registry(base) => {
            let pager = RegistryPager::new(network.clone(), base, settings.latest_only, position)?;
            stream::unfold(pager, async |mut pager| Some((pager.next_page().await, pager))).boxed()
        }
    })
}
