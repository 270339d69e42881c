//! Streaming, parallel readers for all input formats.

mod batch;
mod external_status;
pub(crate) mod histor;
mod layout;
mod reader;
mod record;
mod source;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;

use batch::Batcher;
use tempfile::NamedTempFile;

use crate::snapshot::{self, FileInfo, Manifest};
use crate::{Digest, Error, RegistryEntry, Result, Server};

/// A source of server records: a snapshot or an input file.
#[derive(Debug)]
pub struct Corpus {
    path: PathBuf,
    manifest: Option<Manifest>,
    /// A temporary copy of piped input.
    spool: Option<NamedTempFile>,
}

impl Corpus {
    /// Opens a snapshot directory or a file. The path `-` is standard input, which can be scanned only once.
    ///
    /// # Errors
    ///
    /// Fails if `path` is a directory that does not verify against its manifest.
    pub fn open(path: &Path) -> Result<Self> {
        let manifest = path.is_dir().then(|| Manifest::open(path)).transpose()?;
        Ok(Self { path: path.to_owned(), manifest, spool: None })
    }

    /// Like [`Self::open`], but spools piped input to a temporary file, so that it can be scanned repeatedly.
    pub fn open_rereadable(path: &Path) -> Result<Self> {
        if path != "-" && (path.is_dir() || path.is_file()) {
            return Self::open(path);
        }
        let create_spool = || {
            let mut spool = NamedTempFile::new()?;
            std::io::copy(&mut source::open_raw(path)?, &mut spool).map(|_| spool)
        };
        Ok(Self {
            path: path.to_owned(),
            manifest: None,
            spool: Some(create_spool().map_err(Error::io(source::get_display_path(path)))?),
        })
    }

    fn get_file_path(&self) -> PathBuf {
        match (&self.spool, &self.manifest) {
            (Some(spool), _) => spool.path().to_owned(),
            (None, Some(_)) => self.path.join(snapshot::SERVERS_FILE_NAME),
            (None, None) => self.path.clone(),
        }
    }

    /// Returns the manifest's digest for a snapshot, and otherwise hashes the file.
    pub fn compute_digest(&self) -> Result<Digest> {
        match &self.manifest {
            Some(manifest) => Ok(manifest.digest),
            None => {
                FileInfo::compute(&self.get_file_path()).map(|file| Digest(file.sha256)).map_err(Error::io(&self.path))
            }
        }
    }

    /// Visits the registry entries, which only the snapshot of a crawl has.
    pub fn for_each_entry(&self, mut visit: impl FnMut(&RegistryEntry)) -> Result<()> {
        if !self.manifest.as_ref().is_some_and(|manifest| manifest.files.contains_key(snapshot::ENTRIES_FILE_NAME)) {
            return Ok(());
        }
        let file = self.path.join(snapshot::ENTRIES_FILE_NAME);
        for (line_number, line) in (1..).zip(BufReader::new(source::open_decoded(&file, &file)?).lines()) {
            let entry = RegistryEntry::from_item(&line.map_err(Error::io(&file))?);
            visit(&entry.map_err(|message| Error::malformed(&file, line_number, message))?);
        }
        Ok(())
    }

    /// Returns the path that was opened.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the manifest, if the corpus is a snapshot.
    pub fn manifest(&self) -> Option<&Manifest> {
        self.manifest.as_ref()
    }

    /// Applies `map` to the servers in parallel, and passes the results to `consume` in input order.
    pub fn map<T: Send>(&self, map: impl Fn(&Server) -> T + Sync, mut consume: impl FnMut(T) + Send) -> Result<()> {
        let collect = |accumulator: Vec<T>| {
            accumulator.into_iter().for_each(&mut consume);
            Ok(())
        };
        self.scan(|accumulator: &mut Vec<T>, server| accumulator.push(map(server)), collect)
    }

    /// Folds each batch of servers into an accumulator in parallel, and calls `collect` on these in input order.
    ///
    /// # Errors
    ///
    /// Returns the first read, parse or `collect` error in input order, or [`Error::NoServers`].
    pub fn scan<Accumulator, E>(
        &self,
        visit: impl Fn(&mut Accumulator, &Server) + Sync,
        collect: impl FnMut(Accumulator) -> Result<(), E> + Send,
    ) -> Result<(), E>
    where
        Accumulator: Default + Send,
        E: From<Error> + Send,
    {
        let file = self.get_file_path();
        let display_path = source::get_display_path(if self.spool.is_some() { &self.path } else { &file });
        let layout = self.manifest.is_some().then_some(layout::Layout::Snapshot);
        let batcher = Mutex::new(Batcher::new(source::open_decoded(&file, display_path)?, display_path, layout));
        let reorder_buffer = Mutex::new(ReorderBuffer {
            next_index: 0,
            pending: BTreeMap::new(),
            collect,
            server_count: 0,
            error: None,
        });
        // Returns `false` at the end of the input or after an error.
        let process_batch = |buffer: &mut Vec<u8>| {
            let Some((index, batch)) = batcher.lock().unwrap().read_next(buffer) else { return false };
            let mut accumulator = Accumulator::default();
            let read =
                batch.and_then(|batch| batch.read(buffer, display_path, |server| visit(&mut accumulator, server)));
            reorder_buffer.lock().unwrap().push(index, read.map(|server_count| (accumulator, server_count)))
        };
        let run_worker = || {
            let mut buffer = Vec::new();
            while process_batch(&mut buffer) {}
        };
        thread::scope(|scope| {
            for _ in 1..thread::available_parallelism().map_or(1, usize::from) {
                scope.spawn(run_worker);
            }
            run_worker();
        });
        let reorder_buffer = reorder_buffer.into_inner().unwrap();
        match reorder_buffer.error {
            Some(error) => Err(error),
            None if reorder_buffer.server_count == 0 => {
                Err(Error::NoServers { path: source::get_display_path(&self.path).to_owned() }.into())
            }
            None => Ok(()),
        }
    }
}

/// Buffers out-of-order batch results, so that results and errors do not depend on thread timing.
struct ReorderBuffer<Accumulator, Collect, E> {
    next_index: usize,
    pending: BTreeMap<usize, Result<(Accumulator, usize)>>,
    collect: Collect,
    server_count: usize,
    error: Option<E>,
}

impl<Accumulator, Collect: FnMut(Accumulator) -> Result<(), E>, E: From<Error>> ReorderBuffer<Accumulator, Collect, E> {
    fn push(&mut self, index: usize, accumulator: Result<(Accumulator, usize)>) -> bool {
        self.pending.insert(index, accumulator);
        while self.error.is_none()
            && let Some(accumulator) = self.pending.remove(&self.next_index)
        {
            self.next_index += 1;
            let collected = accumulator.map_err(E::from).and_then(|(accumulator, server_count)| {
                self.server_count += server_count;
                (self.collect)(accumulator)
            });
            self.error = collected.err();
        }
        self.error.is_none()
    }
}
