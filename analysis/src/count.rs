//! Counts of findings, servers and label keys.

use std::collections::HashSet;

use serde::{Serialize, Serializer};

use crate::LabelKey;

/// Counts of findings, and of their distinct servers and label keys.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Count {
    /// The number of findings.
    #[serde(rename = "findings")]
    pub finding_count: u64,
    /// The number of distinct servers.
    #[serde(rename = "servers")]
    pub server_count: u64,
    #[serde(rename = "wordings", serialize_with = "serialize_length")]
    label_keys: HashSet<LabelKey>,
    #[serde(skip)]
    last_server_id: Option<u64>,
}

impl Count {
    /// `server_id` identifies the server. All findings of one server must be added consecutively.
    pub(crate) fn add(&mut self, server_id: u64, label_key: LabelKey) {
        self.finding_count += 1;
        self.server_count += u64::from(self.last_server_id.replace(server_id) != Some(server_id));
        self.label_keys.insert(label_key);
    }

    /// The number of distinct label keys.
    pub fn label_key_count(&self) -> u64 {
        self.label_keys.len() as u64
    }
}

fn serialize_length<S: Serializer>(label_keys: &HashSet<LabelKey>, serializer: S) -> Result<S::Ok, S::Error> {
    label_keys.len().serialize(serializer)
}
