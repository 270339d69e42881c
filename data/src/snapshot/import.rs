//! Imports input files into a snapshot.

use std::path::{Path, PathBuf};

use super::lines::ServerLines;
use super::{Manifest, SnapshotWriter};
use crate::input::histor::HistorDataSet;
use crate::{Corpus, Result};

enum Input<'p> {
    Corpus(Box<Corpus>),
    Histor(HistorDataSet<'p>),
}

impl<'p> Input<'p> {
    fn open(path: &'p Path) -> Result<Self> {
        Ok(match HistorDataSet::open(path)? {
            Some(data_set) => Self::Histor(data_set),
            None => Self::Corpus(Corpus::open(path)?.into()),
        })
    }
}

/// Writes the servers of all `paths` to a new snapshot in `output_directory`.
///
/// # Errors
///
/// Fails if an input is invalid or the snapshot cannot be written.
pub fn import(paths: &[PathBuf], output_directory: &Path) -> Result<Manifest> {
    let inputs = paths.iter().map(|path| Input::open(path)).collect::<Result<Vec<_>>>()?;
    let (mut writer, mut partial) = (SnapshotWriter::create(output_directory)?, Vec::new());
    for input in inputs {
        match input {
            Input::Corpus(corpus) => {
                corpus.scan(ServerLines::push, |lines| writer.add_lines(&lines))?;
                partial.extend(corpus.manifest().into_iter().flat_map(|manifest| manifest.partial.clone()));
            }
            Input::Histor(data_set) => data_set.for_each_server(output_directory, |server| {
                let mut lines = ServerLines::default();
                lines.push(server);
                writer.add_lines(&lines)
            })?,
        }
    }
    writer.finalize(None, partial)
}
