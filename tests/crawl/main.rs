//! The built binary crawls servers on loopback. No test sends anything to a server that it did not start.

mod addresses;
mod ambiguous_replies;
mod entries;
mod harness;
mod list_files;
mod local_failures;
mod nonconforming;
mod outcomes;
mod paging;
mod peers;
mod protocol_versions;
mod rate_limits;
mod real_data;
mod redirects;
mod registry_pagination;
mod resuming;
mod selection;
mod size_limits;
mod survey;
mod url_secrets;
