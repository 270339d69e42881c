//! The append-only log of a running crawl. It also locks the directory, and tools are stored only here.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use census_data::ProbeResult;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::Error;
use crate::registry::PagePosition;

const FILE_NAME: &str = "journal.jsonl";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum JournalRecord {
    Start {
        #[serde(rename = "at")]
        started_at: Timestamp,
        scope: Map<String, Value>,
    },
    Entry(Box<RawValue>),
    /// Follows a page's entries. Without it, the page is fetched again.
    Page {
        next: PagePosition,
        #[serde(rename = "unreadable")]
        unreadable_count: usize,
    },
    Answer(Box<ProbeResult>),
}

/// The byte range of a record in the journal.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    offset: u64,
    length: usize,
}

pub(crate) struct Journal {
    path: PathBuf,
    file: File,
    length: u64,
}

impl Journal {
    /// Locks the journal in `directory`, creating both as needed. The OS releases the lock when the process exits.
    pub(crate) fn open(directory: &Path) -> Result<Self, Error> {
        fs::create_dir_all(directory).map_err(census_data::Error::io(directory))?;
        let path = directory.join(FILE_NAME);
        let mut options = File::options();
        // Its result keys are digests of secrets, against which another user could test guesses.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.read(true).write(true).create(true).truncate(false).open(&path);
        let journal = Self { file: file.map_err(census_data::Error::io(&path))?, path, length: 0 };
        match journal.file.try_lock() {
            Ok(()) => Ok(journal),
            Err(TryLockError::WouldBlock) => Err(Error::DirectoryLocked(directory.to_owned())),
            Err(TryLockError::Error(error)) => Err(journal.wrap_io_error(error)),
        }
    }

    /// Calls `visit` with each complete record. A corrupt line is skipped, or truncated if it is the last.
    ///
    /// A skipped line may have been an entry, so later page records are ignored and those pages are fetched again.
    pub(crate) fn replay(
        &mut self,
        mut visit: impl FnMut(JournalRecord, Span) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut reader = BufReader::new(&self.file);
        let (mut line, mut may_lack_entry) = (Vec::new(), false);
        while reader.read_until(b'\n', &mut line).map_err(|error| self.wrap_io_error(error))? > 0 {
            let record = serde_json::from_slice(&line);
            if self.length == 0 && !line.iter().zip(br#"{"start":"#).all(|(actual, expected)| actual == expected) {
                return Err(self.wrap_io_error(io::Error::other("is not a crawl's journal; choose another directory")));
            }
            if !line.ends_with(b"\n") {
                break;
            }
            match record {
                Ok(JournalRecord::Page { .. }) if may_lack_entry => {}
                Ok(record) => visit(record, Span { offset: self.length, length: line.len() })?,
                Err(_) => may_lack_entry = true,
            }
            self.length += line.len() as u64;
            line.clear();
        }
        self.file.set_len(self.length).map_err(|error| self.wrap_io_error(error))
    }

    /// Unbuffered, so that a record which was appended survives a kill.
    pub(crate) fn append(&mut self, record: &JournalRecord) -> Result<Span, Error> {
        let mut line = serde_json::to_vec(record).expect("keys are strings");
        line.push(b'\n');
        let span = Span { offset: self.length, length: line.len() };
        self.seek_to(span).and_then(|mut file| file.write_all(&line)).map_err(|error| self.wrap_io_error(error))?;
        self.length += line.len() as u64;
        Ok(span)
    }

    pub(crate) fn read(&self, span: Span) -> Result<JournalRecord, Error> {
        let mut line = vec![0; span.length];
        self.seek_to(span)
            .and_then(|mut file| file.read_exact(&mut line))
            .and_then(|()| Ok(serde_json::from_slice(&line)?))
            .map_err(|error| self.wrap_io_error(error))
    }

    pub(crate) fn remove(&self) -> Result<(), Error> {
        fs::remove_file(&self.path).map_err(|error| self.wrap_io_error(error))
    }

    pub(crate) fn create_corruption_error(&self) -> Error {
        self.wrap_io_error(io::Error::other("was modified by another process; delete it to start again"))
    }

    fn seek_to(&self, span: Span) -> io::Result<&File> {
        (&self.file).seek(SeekFrom::Start(span.offset)).map(|_| &self.file)
    }

    fn wrap_io_error(&self, error: io::Error) -> Error {
        census_data::Error::io(&self.path)(error).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reopen_journal(directory: &Path) -> (Journal, usize) {
        let (mut journal, mut record_count) = (Journal::open(directory).unwrap(), 0);
        let count_record = |_, _| {
            record_count += 1;
            Ok(())
        };
        journal.replay(count_record).unwrap();
        (journal, record_count)
    }

    #[test]
    fn truncated_journal_keeps_complete_records_and_accepts_appends() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join(FILE_NAME);
        let start = JournalRecord::Start { started_at: Timestamp::UNIX_EPOCH, scope: Map::new() };
        let item = r#"{"name":"工具\ud800"}"#;
        let entry = JournalRecord::Entry(RawValue::from_string(item.to_owned()).unwrap());
        let (mut journal, _) = reopen_journal(directory.path());
        for record in [&start, &entry, &entry] {
            journal.append(record).unwrap();
        }
        drop(journal);

        let contents = fs::read(&path).unwrap();
        for truncated_length in 0..=contents.len() {
            fs::write(&path, &contents[..truncated_length]).unwrap();
            let (mut journal, record_count) = reopen_journal(directory.path());
            assert_eq!(record_count, contents[..truncated_length].iter().filter(|&&byte| byte == b'\n').count());
            journal.append(&start).unwrap();
            let span = journal.append(&entry).unwrap();
            assert!(matches!(journal.read(span), Ok(JournalRecord::Entry(read)) if read.get() == item));
            drop(journal);
            assert_eq!(reopen_journal(directory.path()).1, record_count + 2);
        }
    }

    #[test]
    fn open_fails_while_directory_is_locked() {
        let directory = tempfile::tempdir().unwrap();
        let _first = Journal::open(directory.path()).unwrap();
        assert!(matches!(Journal::open(directory.path()), Err(Error::DirectoryLocked(_))));
    }

    #[test]
    fn replay_rejects_non_journal_file_without_modifying_it() {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join(FILE_NAME), "notes").unwrap();
        assert!(Journal::open(directory.path()).unwrap().replay(|_, _| Ok(())).is_err());
        assert_eq!(fs::read(directory.path().join(FILE_NAME)).unwrap(), b"notes");
    }
}
