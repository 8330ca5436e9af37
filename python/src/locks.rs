//! Gives our SQLite locks that are its own, and not the process's.
//!
//! SQLite takes POSIX locks. A process loses those when it closes any descriptor of the file, and they never conflict
//! within it. So Python's `sqlite3`, which is another copy of SQLite, would drop ours, take itself for the only user
//! of a store, and delete the log under us. Even `shutil.copy` would drop them.
//!
//! Linux also has locks that belong to an open file description. They conflict with POSIX locks as those do among
//! themselves. So all of SQLite's locks on a file go to one description that is kept here, until SQLite closes the file.
//!
//! That close would drop the other copy's locks in turn. So while it has any, our descriptors stay open, and are used again.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::fs;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Mutex;

use rusqlite::ffi;

use crate::process::lock;

/// A device and an inode.
type Identity = (u64, u64);

/// A file that our SQLite has locked.
struct Locked {
    /// The description that has our locks.
    description: OwnedFd,
    /// The descriptors that SQLite has closed.
    parked: Vec<OwnedFd>,
    is_in_use: bool,
}

static FILES: Mutex<BTreeMap<Identity, Locked>> = Mutex::new(BTreeMap::new());

/// Call it before any store is opened.
pub(crate) fn install() {
    let fcntl: unsafe extern "C" fn(c_int, c_int, *mut c_void) -> c_int = fcntl;
    let close: unsafe extern "C" fn(c_int) -> c_int = close;
    let open: unsafe extern "C" fn(*const c_char, c_int, c_int) -> c_int = open;
    replace(c"open", open as *const ());
    replace(c"fcntl", fcntl as *const ());
    replace(c"close", close as *const ());
}

fn replace(name: &CStr, function: *const ()) {
    // SAFETY: the default VFS lives for ever, and no connection is using it yet. It stores the function under a
    // general type, and calls it with the type of the system call of this name.
    let status = unsafe {
        let vfs = ffi::sqlite3_vfs_find(std::ptr::null());
        let set = (*vfs).xSetSystemCall.expect("the VFS of Unix lets its system calls be replaced");
        set(vfs, name.as_ptr(), std::mem::transmute::<*const (), ffi::sqlite3_syscall_ptr>(function))
    };
    assert_eq!(status, ffi::SQLITE_OK, "SQLite makes the system call {name:?}");
}

/// On Linux a variadic argument that is an integer or a pointer is passed as a fixed one is.
unsafe extern "C" fn fcntl(descriptor: c_int, command: c_int, argument: *mut c_void) -> c_int {
    let own_command = match command {
        libc::F_GETLK => libc::F_OFD_GETLK,
        libc::F_SETLK => libc::F_OFD_SETLK,
        libc::F_SETLKW => libc::F_OFD_SETLKW,
        // SAFETY: this is the call that SQLite meant to make.
        _ => return unsafe { libc::fcntl(descriptor, command, argument) },
    };
    let Some(description) = description_for(descriptor) else { return -1 };
    let range = argument.cast::<libc::flock>();
    // SAFETY: for these commands SQLite passes its own `flock`, and does not close the file meanwhile.
    unsafe {
        (*range).l_pid = 0;
        libc::fcntl(description, own_command, range)
    }
}

/// Gives a parked descriptor of the file, if one has the same access.
unsafe extern "C" fn open(path: *const c_char, flags: c_int, mode: c_int) -> c_int {
    // SAFETY: SQLite passes a C string.
    let file = identity_at(Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes())));
    // SAFETY: this only asks for the flags of a descriptor that is open.
    let fits =
        |parked: &OwnedFd| (unsafe { libc::fcntl(parked.as_raw_fd(), libc::F_GETFL) } ^ flags) & libc::O_ACCMODE == 0;
    let mut files = lock(&FILES);
    if let Some(locked) = file.and_then(|file| files.get_mut(&file))
        && let Some(at) = locked.parked.iter().position(fits)
    {
        return locked.parked.swap_remove(at).into_raw_fd();
    }
    // SAFETY: this is the call that SQLite meant to make.
    unsafe { libc::open(path, flags, mode) }
}

/// SQLite closes a file only when it needs none of its locks any more, and counts on that to release them.
unsafe extern "C" fn close(descriptor: c_int) -> c_int {
    let mut files = lock(&FILES);
    let Some(locked) = identity(descriptor).and_then(|file| files.get_mut(&file)) else {
        // SAFETY: this is the call that SQLite meant to make.
        return unsafe { libc::close(descriptor) };
    };
    // SAFETY: zeros are a valid `flock`, which covers the whole file, and SQLite has given up the descriptor.
    unsafe {
        let all = libc::flock { l_type: libc::F_UNLCK as _, ..std::mem::zeroed() };
        libc::fcntl(locked.description.as_raw_fd(), libc::F_OFD_SETLK, &raw const all);
        locked.parked.push(OwnedFd::from_raw_fd(descriptor));
    }
    locked.is_in_use = false;
    files.retain(|&file, locked| locked.is_in_use || has_posix_lock(file));
    0
}

/// Whether anything in this process has one on the file.
fn has_posix_lock(file: Identity) -> bool {
    let descriptors = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    descriptors.filter(|descriptor| identity_at(&descriptor.path()) == Some(file)).any(|descriptor| {
        let facts = fs::read_to_string(Path::new("/proc/self/fdinfo").join(descriptor.file_name()));
        facts.is_ok_and(|facts| facts.contains("POSIX"))
    })
}

/// If there is none, `errno` says why.
fn description_for(descriptor: c_int) -> Option<c_int> {
    let file = identity(descriptor)?;
    let mut files = lock(&FILES);
    let locked = match files.entry(file) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(place) => {
            // SAFETY: SQLite keeps the descriptor open during its call.
            let description = unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned().ok()?;
            place.insert(Locked { description, parked: Vec::new(), is_in_use: true })
        }
    };
    locked.is_in_use = true;
    Some(locked.description.as_raw_fd())
}

fn identity_at(path: &Path) -> Option<Identity> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

fn identity(descriptor: c_int) -> Option<Identity> {
    let mut status = MaybeUninit::<libc::stat>::uninit();
    // SAFETY: `fstat` fills in the status whenever it succeeds.
    let status = unsafe { (libc::fstat(descriptor, status.as_mut_ptr()) == 0).then(|| status.assume_init()) }?;
    Some((status.st_dev as _, status.st_ino as _))
}
