//! Counting the bytes that some work holds.
//!
//! The count is of the whole process, since work runs on the thread pool too. So a test that uses [`peak`] runs its
//! body through [`alone`].

use std::process::Command;

use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const IS_ALONE: &str = "OSMTIDE_TEST_ALONE";

/// Runs the calling test again in a process of its own, and calls `body` only there.
///
/// That process has a pool of two threads, so that counts do not depend on the machine.
pub fn alone(body: impl FnOnce()) {
    if std::env::var_os(IS_ALONE).is_some() {
        return body();
    }
    let thread = std::thread::current();
    let test = thread.name().expect("the harness names a thread after its test");
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(["--exact", test, "--include-ignored", "--nocapture"]);
    again.env(IS_ALONE, "1").env("RAYON_NUM_THREADS", "2");
    let output = again.output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && said.contains("1 passed"), "{said}");
    print!("{said}");
}

/// What `work` gives, and the most bytes that it held at one time. Those of C libraries are not counted.
pub fn peak<T>(work: impl FnOnce() -> T) -> (T, usize) {
    assert!(std::env::var_os(IS_ALONE).is_some(), "other tests would be counted too; use `heap::alone`");
    let before = HEAP.current_usage();
    HEAP.reset_peak_usage();
    let result = work();
    (result, HEAP.peak_usage().saturating_sub(before))
}
