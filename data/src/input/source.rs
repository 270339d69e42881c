//! Opens an input path as decompressed, decoded text.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use crate::{Error, Result, text};

pub(super) type Source = Box<dyn Read + Send>;

/// Returns the name of `path` in error messages.
pub(super) fn get_display_path(path: &Path) -> &Path {
    if path == "-" { Path::new("standard input") } else { path }
}

pub(super) fn open_raw(path: &Path) -> io::Result<Source> {
    Ok(if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}

/// Detects compression by magic number, since standard input has no file extension.
pub(super) fn open_decoded(path: &Path, display_path: &Path) -> Result<Source> {
    let open = || -> io::Result<Source> {
        let mut raw = open_raw(path)?;
        let mut magic = Vec::new();
        raw.by_ref().take(4).read_to_end(&mut magic)?;
        let stream = Cursor::new(magic.clone()).chain(raw);
        let decompressed: Source = match magic[..] {
            [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(stream)),
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => Box::new(zstd::Decoder::new(stream)?),
            _ => Box::new(stream),
        };
        Ok(Box::new(text::decode(decompressed)))
    };
    open().map_err(Error::io(display_path))
}
