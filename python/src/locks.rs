//! Gives our SQLite locks that are its own, and not the process's.
//!
//! SQLite takes POSIX locks. A process loses those when it closes any descriptor of the file, and they never conflict
//! within it. So Python's `sqlite3`, which is another copy of SQLite, would drop ours, take itself for the only user
//! of a store, and delete the log under us. Even `shutil.copy` would drop them.
//!
//! Linux also has locks that belong to an open file description. They conflict with POSIX locks as those do among
//! themselves. So all of SQLite's locks on a file go to one description that is kept here, until SQLite closes the file.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CStr, c_int, c_void};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::sync::Mutex;

use rusqlite::ffi;

use crate::process::lock;

/// By device and inode.
static DESCRIPTIONS: Mutex<BTreeMap<(libc::dev_t, libc::ino_t), OwnedFd>> = Mutex::new(BTreeMap::new());

/// Call it before any store is opened.
pub(crate) fn install() {
    let fcntl: unsafe extern "C" fn(c_int, c_int, *mut c_void) -> c_int = fcntl;
    let close: unsafe extern "C" fn(c_int) -> c_int = close;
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

/// SQLite closes a file only when it needs none of its locks any more, and counts on that to release them.
unsafe extern "C" fn close(descriptor: c_int) -> c_int {
    if let Some(description) = identity(descriptor).and_then(|file| lock(&DESCRIPTIONS).remove(&file)) {
        // SAFETY: zeros are a valid `flock`, which covers the whole file. Closing alone would leave the locks to a
        // child of `fork` that shares the description.
        unsafe {
            let all = libc::flock { l_type: libc::F_UNLCK as _, ..std::mem::zeroed() };
            libc::fcntl(description.as_raw_fd(), libc::F_OFD_SETLK, &raw const all);
        }
    }
    // SAFETY: this is the call that SQLite meant to make.
    unsafe { libc::close(descriptor) }
}

/// If there is none, `errno` says why.
fn description_for(descriptor: c_int) -> Option<c_int> {
    let file = identity(descriptor)?;
    let mut descriptions = lock(&DESCRIPTIONS);
    if let Some(known) = descriptions.get(&file) {
        return Some(known.as_raw_fd());
    }
    // SAFETY: SQLite keeps the descriptor open during its call.
    let copy = unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned().ok()?;
    Some(descriptions.entry(file).or_insert(copy).as_raw_fd())
}

fn identity(descriptor: c_int) -> Option<(libc::dev_t, libc::ino_t)> {
    let mut status = MaybeUninit::<libc::stat>::uninit();
    // SAFETY: `fstat` fills in the status whenever it succeeds.
    let status = unsafe { (libc::fstat(descriptor, status.as_mut_ptr()) == 0).then(|| status.assume_init()) }?;
    Some((status.st_dev, status.st_ino))
}
