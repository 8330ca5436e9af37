//! What a folder may hold after a power cut: all that was synced, and any part of what was not.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use fastrand::Rng;

type Inode = u64;
type Names = BTreeMap<OsString, Inode>;

/// Each file's bytes, and `None` for a folder.
pub type Image = BTreeMap<PathBuf, Option<Vec<u8>>>;

/// What becomes of the steps that were not synced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    /// None took effect.
    All,
    /// Names changed, and contents did not.
    Contents,
    /// Each name is old or new by itself, and each content old, new, torn or filled with zeros.
    Random,
}

#[derive(Default)]
pub struct Disk {
    root: Inode,
    /// Held open, so that a removed file can still be read and its number is not used again.
    open: HashMap<Inode, File>,
    synced_names: HashMap<Inode, Names>,
    synced_bytes: HashMap<Inode, Vec<u8>>,
}

impl Disk {
    /// A disk on which all of `folder` is durable.
    pub fn new(folder: &Path) -> Self {
        let mut disk = Self::default();
        disk.root = disk.hold(folder).unwrap();
        let mut pending = vec![disk.root];
        while let Some(inode) = pending.pop() {
            disk.sync(&disk.path(inode));
            pending.extend(disk.synced_names.get(&inode).into_iter().flat_map(Names::values));
        }
        disk
    }

    /// Makes a file's content durable, or a folder's names.
    pub fn sync(&mut self, path: &Path) {
        let inode = self.hold(path).unwrap();
        if path.is_dir() {
            let names = self.names(inode);
            self.synced_names.insert(inode, names);
        } else {
            self.synced_bytes.insert(inode, fs::read(path).unwrap());
        }
    }

    /// The folder after a cut at this moment.
    pub fn cut(&mut self, loss: Loss, random: &mut Rng) -> Image {
        let mut image = Image::new();
        let mut folders = vec![(PathBuf::new(), self.root)];
        let mut left = HashMap::new();
        let mut not_arrived = Vec::new();
        while let Some((folder, inode)) = folders.pop() {
            let new = self.names(inode);
            let old = self.synced_names.get(&inode).cloned().unwrap_or_default();
            for name in BTreeSet::from_iter(new.keys().chain(old.keys())) {
                let is_new = loss == Loss::Contents || (loss == Loss::Random && random.bool());
                let [kept, lost] = if is_new { [&new, &old] } else { [&old, &new] }.map(|names| names.get(name));
                match lost.filter(|_| lost != kept) {
                    Some(&file) if is_new => left.extend([(file, folder.clone())]),
                    Some(&file) => not_arrived.push((file, folder.join(name))),
                    None => {}
                }
                let Some(&inode) = kept else { continue };
                let bytes = self.path(inode).is_file().then(|| self.bytes(inode, loss, random));
                folders.extend(bytes.is_none().then(|| (folder.join(name), inode)));
                image.insert(folder.join(name), bytes);
            }
        }
        // A rename from one folder to another is one step, so the file cannot be missing from both.
        for (file, path) in not_arrived {
            if left.get(&file).is_some_and(|folder| Some(folder.as_path()) != path.parent()) {
                image.insert(path, Some(self.bytes(file, loss, random)));
            }
        }
        image
    }

    fn bytes(&self, inode: Inode, loss: Loss, random: &mut Rng) -> Vec<u8> {
        let old = self.synced_bytes.get(&inode).cloned().unwrap_or_default();
        let new = fs::read(self.path(inode));
        let new = new.unwrap();
        let same = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
        let tear = random.usize(same..=new.len());
        let mut torn = [&new[..tear], old.get(tear..).unwrap_or_default()].concat();
        match if loss == Loss::Random { random.u8(..4) } else { 0 } {
            0 => return old,
            1 => return new,
            2 => torn.resize(torn.len().max(new.len()), 0),
            _ => {}
        }
        torn
    }

    fn names(&mut self, folder: Inode) -> Names {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten().flatten();
        entries.filter_map(|entry| Some((entry.file_name(), self.hold(&entry.path())?))).collect()
    }

    fn hold(&mut self, path: &Path) -> Option<Inode> {
        let file = File::open(path).ok()?;
        let inode = file.metadata().unwrap().ino();
        self.open.entry(inode).or_insert(file);
        Some(inode)
    }

    fn path(&self, inode: Inode) -> PathBuf {
        format!("/proc/self/fd/{}", self.open[&inode].as_raw_fd()).into()
    }
}

/// Makes `folder` hold the image, and nothing else.
pub fn restore(folder: &Path, image: &Image) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
    }
    for (path, bytes) in image {
        bytes
            .as_ref()
            .map_or_else(|| fs::create_dir(folder.join(path)), |it| fs::write(folder.join(path), it))
            .unwrap();
    }
}
