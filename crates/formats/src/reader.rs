//! Reading any OSM file from start to end.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::sync_channel;

use osmtide_model::merge::Keep;
use osmtide_model::{Error, ObjectList, Progress, Result};

use crate::compression::{BUFFER, unpack};
use crate::remarks::Remarks;
use crate::{Content, Encoding, Format, Header, Looks, OrderCheck, looks, o5m, opl, pbf, xml};

type Lists = Box<dyn Iterator<Item = Result<ObjectList>> + Send>;

/// A file to read, and its format.
#[derive(Clone, Debug)]
pub struct Input {
    /// The file, or `None` for standard input.
    pub path: Option<PathBuf>,
    /// Its format.
    pub format: Format,
}

impl Input {
    /// The file at `path`, where `-` is standard input.
    /// Without a `format` like `osc.gz` the name decides, and where that tells nothing, the content.
    pub fn new(path: &Path, format: Option<&str>) -> Result<Self> {
        Self::with_flag(path, format, "-F")
    }

    /// Like [`Self::new`], where the format's option has another name than `-F`.
    pub fn with_flag(path: &Path, format: Option<&str>, flag: &str) -> Result<Self> {
        if let Some(error) = Error::url_for_file(path).filter(|_| !path.exists()) {
            return Err(error);
        }
        let path = Some(path).filter(|path| path.as_os_str() != "-");
        let format = match (Format::choose(path, format, flag), path) {
            (Err(unknown), Some(path)) if format.is_none() => {
                let metadata = path.metadata().map_err(|error| Error::io("open", path, error))?;
                if metadata.is_dir() {
                    return Err(Error::input(format_args!("{} is a folder, not an OSM file", path.display())));
                }
                let file = metadata.is_file().then(|| File::open(path));
                let file = file.transpose().map_err(|error| Error::io("open", path, error))?;
                let found = file.map(Self::format_of).transpose().map_err(|error| error.at(path.display()))?;
                found.flatten().ok_or(unknown)?
            }
            (chosen, _) => chosen?,
        };
        Ok(Self { format, path: path.map(Path::to_owned) })
    }

    /// The format that a file's first bytes show, if any. A file that is plainly not OSM data is refused.
    pub fn format_of(file: impl Read + Send + 'static) -> Result<Option<Format>> {
        let (start, _) = peek(unpacked(BufReader::new(file))?)?;
        match Looks::of(&start) {
            Some(Looks::Osm(encoding)) => Ok(Some(Format::new(encoding))),
            Some(other) => Err(other.refuse("an OSM file")),
            None => Ok(None),
        }
    }

    /// If `keep`, the objects that an editor's user deleted are read as deletes. Otherwise a snapshot is without them.
    #[must_use]
    pub fn keeping_deletes(&self, keep: bool) -> Self {
        let mut input = self.clone();
        if keep && self.format.encoding == Encoding::Xml && self.format.content != Some(Content::History) {
            input.format.content = Some(Content::Changes);
        }
        input
    }

    /// The name for messages.
    pub fn name(&self) -> String {
        self.path.as_ref().map_or_else(|| "standard input".to_owned(), |path| path.display().to_string())
    }
}

/// The objects of a file, a list at a time, read ahead on other threads. It ends after its first error.
pub struct Reader {
    name: String,
    header: Header,
    lists: Option<Lists>,
    bytes_read: Arc<AtomicU64>,
    size: u64,
    progress: Progress,
    remarks: Remarks,
}

impl Reader {
    /// Opens the file and reads its header.
    pub fn open(input: &Input) -> Result<Self> {
        match &input.path {
            Some(path) => {
                let file = File::open(path).map_err(|error| Error::io("open", path, error))?;
                let size = file.metadata().map_or(0, |metadata| metadata.len());
                Ok(Self { size, ..Self::new(file, input.format, input.name())? })
            }
            None => Self::new(io::stdin(), input.format, input.name()),
        }
    }

    /// Opens a file whose name tells its format.
    pub fn open_path(path: &Path) -> Result<Self> {
        Self::open(&Input::new(path, None)?)
    }

    /// Reads from any source. Errors start with `name`.
    pub fn new(source: impl Read + Send + 'static, format: Format, name: String) -> Result<Self> {
        let bytes_read = Arc::new(AtomicU64::new(0));
        let source = BufReader::with_capacity(BUFFER, CountingReader { source, count: Arc::clone(&bytes_read) });
        let remarks = Remarks::default();
        let (header, lists) = start(source, format, &remarks).map_err(|error| error.at(&name))?;
        Ok(Self { name, header, lists: Some(lists), bytes_read, size: 0, progress: Progress::default(), remarks })
    }

    /// Reports the bytes read to `progress`.
    #[must_use]
    pub fn with_progress(self, progress: &Progress) -> Self {
        Self { progress: progress.clone(), ..self }
    }

    /// The file's header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Refuses the file, as it is read, unless it is sorted and has each object (or each version) once.
    #[must_use]
    pub fn checking_order(self, keep: Keep) -> Self {
        let mut order = OrderCheck::new(keep);
        self.checking(move |list| order.check(list))
    }

    /// Refuses the file, as it is read, at the first list that fails `check`.
    #[must_use]
    pub fn checking(mut self, mut check: impl FnMut(&ObjectList) -> Result<()> + Send + 'static) -> Self {
        let check = move |list: Result<ObjectList>| list.and_then(|list| check(&list).map(|()| list));
        self.lists = self.lists.map(|lists| Box::new(lists.map(check)) as Lists);
        self
    }

    /// The file's name, for messages.
    pub fn name(&self) -> &str {
        &self.name
    }
}

/// Yields no empty list.
impl Iterator for Reader {
    type Item = Result<ObjectList>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Err(cancelled) = self.progress.cancellation().check() {
            return self.lists.take().map(|_| Err(cancelled));
        }
        let list = self.lists.as_mut()?.find(|list| !list.as_ref().is_ok_and(ObjectList::is_empty));
        if list.is_none() {
            self.remarks.warn(&self.name);
        }
        if !matches!(list, Some(Ok(_))) {
            self.lists = None;
        }
        self.progress.report("reading", self.bytes_read.load(Ordering::Relaxed), self.size);
        Some(list?.map_err(|error| error.at(&self.name)))
    }
}

/// The first bytes, and the source with them put back.
fn peek(mut source: impl BufRead + Send + 'static) -> Result<(Vec<u8>, impl BufRead + Send + 'static)> {
    let mut start = Vec::new();
    source.by_ref().take(looks::START as u64).read_to_end(&mut start)?;
    Ok((start.clone(), io::Cursor::new(start).chain(source)))
}

/// The name is not asked, since browsers and `curl --compressed` unpack a file and leave its name.
fn unpacked(source: impl BufRead + Send + 'static) -> Result<Box<dyn BufRead + Send>> {
    let (start, source) = peek(source)?;
    Ok(match Looks::of(&start) {
        Some(Looks::Packed(compression)) => unpack(source, compression),
        _ => Box::new(source),
    })
}

fn start(source: impl BufRead + Send + 'static, format: Format, remarks: &Remarks) -> Result<(Header, Lists)> {
    let (start, source) = peek(unpacked(source)?)?;
    looks::require(format.encoding, &start)?;
    let content = format.content.unwrap_or_default();
    Ok(match format.encoding {
        Encoding::Pbf => {
            let (header, lists) = pbf::read_stream(source)?;
            (header, Box::new(lists))
        }
        Encoding::Opl => (Header { content, ..Header::default() }, Box::new(opl::read(source, remarks.clone()))),
        Encoding::Xml => {
            let parser = xml::Parser::new(source, content, remarks.clone())?;
            let header = parser.header().clone();
            let remarks = remarks.clone();
            let lists = read_ahead(parser).inspect(move |list| list.iter().for_each(|list| remarks.inspect(list)));
            (header, Box::new(lists))
        }
        Encoding::O5m => {
            let parser = o5m::Parser::new(source, content)?;
            (parser.header().clone(), read_ahead(parser))
        }
    })
}

/// XML and o5m cannot be cut into pieces without parsing them, so they get one thread of their own.
fn read_ahead(lists: impl Iterator<Item = Result<ObjectList>> + Send + 'static) -> Lists {
    let (sender, receiver) = sync_channel(1);
    std::thread::spawn(move || lists.map(Some).chain([None]).all(|list| sender.send(list).is_ok()));
    // The explicit end mark keeps a dead thread from passing for the end of the file.
    Box::new(std::iter::from_fn(move || receiver.recv().expect("the thread marks its end")))
}

struct CountingReader<R> {
    source: R,
    count: Arc<AtomicU64>,
}

impl<R: Read> Read for CountingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.count.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}
