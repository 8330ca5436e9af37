//! Reading a nameless file more than once.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

/// A reader from the start with an offset of its own, since an abandoned one may still be reading ahead.
pub fn rewound(file: &File) -> io::Result<impl Read + Send + use<>> {
    Ok(FromStart { file: file.try_clone()?, offset: 0 })
}

struct FromStart {
    file: File,
    offset: u64,
}

impl Read for FromStart {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}
