//! Keeps server records in a temporary file, so that memory does not grow with their size.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Mutex;

use census_data::{Error, Result, Server};

#[derive(Default)]
pub(super) struct RecordSpool {
    /// Created by the first write. It has no name, so a killed process leaves nothing behind.
    file: Mutex<Option<File>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct RecordLocation {
    offset: u64,
    length: usize,
}

/// A record that was read back, which a [`Server`] can borrow from.
pub(super) struct SpooledRecord(String);

impl RecordSpool {
    pub(super) fn write_record(&self, server: &Server) -> Result<RecordLocation> {
        let mut line = String::new();
        server.write_line(&mut line);
        self.use_file(|file| {
            let offset = file.seek(SeekFrom::End(0))?;
            file.write_all(line.as_bytes()).map(|()| RecordLocation { offset, length: line.len() })
        })
    }

    pub(super) fn read_record(&self, location: RecordLocation) -> Result<SpooledRecord> {
        self.use_file(|file| {
            let mut line = String::with_capacity(location.length);
            file.seek(SeekFrom::Start(location.offset))?;
            file.take(location.length as u64).read_to_string(&mut line).map(|_| SpooledRecord(line))
        })
    }

    fn use_file<T>(&self, operation: impl FnOnce(&mut File) -> io::Result<T>) -> Result<T> {
        let result = match &mut *self.file.lock().expect("no operation panics") {
            Some(file) => operation(file),
            slot => tempfile::tempfile().and_then(|file| operation(slot.insert(file))),
        };
        result.map_err(|error| Error::io(&std::env::temp_dir())(error))
    }
}

impl SpooledRecord {
    pub(super) fn to_server(&self) -> Server<'_> {
        Server::from_line(&self.0).expect("`write_line` wrote it")
    }
}
