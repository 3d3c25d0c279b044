//! Ctrl-C: no temporary file stays, and an `--in-place` run says which files it finished.

use crate::cli::terminal::{self, counted, shown};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard};

/// The signal's thread takes this for good, which stops every worker at its next [`hold_off`].
static GATE: RwLock<()> = RwLock::new(());
/// The originals replaced so far, in an `--in-place` run.
static REPLACED: Mutex<Option<Vec<PathBuf>>> = Mutex::new(None);

/// While this lives, a signal waits. Once one has come, this never returns.
pub fn hold_off() -> RwLockReadGuard<'static, ()> {
    GATE.read().unwrap_or_else(PoisonError::into_inner)
}

pub fn note_replaced(path: &Path) {
    REPLACED.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_default().push(path.to_owned());
}

/// In an `--in-place` run, lists the files that must not be processed again.
pub fn list_replaced() {
    if let Some(files) = &*REPLACED.lock().unwrap_or_else(PoisonError::into_inner) {
        terminal::say(format_args!("stopped after replacing {}; the rest are untouched", counted(files.len(), "file")));
        files.iter().for_each(|file| terminal::say(format_args!("finished: {}", shown(file))));
    }
}

fn clean_up() {
    std::mem::forget(GATE.write());
    texresample::engine::abandon_writes();
    list_replaced();
}

/// Starts watching for signals. Call it before any other thread starts, since threads inherit the mask.
pub fn watch(in_place: bool) {
    *REPLACED.lock().unwrap_or_else(PoisonError::into_inner) = in_place.then(Vec::new);
    #[cfg(unix)]
    signals::watch(clean_up);
    #[cfg(windows)]
    console::watch();
}

#[cfg(unix)]
pub mod signals {
    use libc::{SIG_BLOCK, SIG_IGN, SIG_UNBLOCK, c_int, sigset_t};
    use std::ptr::{null, null_mut};

    pub fn watch(clean_up: fn()) {
        let watched = ending_signals();
        set_mask(SIG_BLOCK, &watched);
        let watcher = std::thread::Builder::new().stack_size(128 << 10).spawn(move || {
            let mut signal = 0;
            // SAFETY: both pointers are valid for the call.
            while unsafe { libc::sigwait(&watched, &mut signal) } != 0 {}
            // From here a second signal ends the process at once.
            set_mask(SIG_UNBLOCK, &watched);
            clean_up();
            // Dying of the signal, rather than exiting, tells a shell to stop its loop too.
            // SAFETY: neither call touches memory. The first returns only in a container's first process.
            unsafe {
                libc::raise(signal);
                libc::_exit(128 + signal)
            }
        });
        if watcher.is_err() {
            set_mask(SIG_UNBLOCK, &watched);
        }
    }

    /// The signals that ask a process to end, less those that `nohup` or a shell set to be ignored.
    fn ending_signals() -> sigset_t {
        // SAFETY: all zeros is a valid value of both C structs, and each pointer is valid for its call.
        unsafe {
            // Passing a file size limit then fails one write, like a full disk.
            libc::signal(libc::SIGXFSZ, SIG_IGN);
            let mut set = std::mem::zeroed();
            libc::sigemptyset(&mut set);
            for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
                let mut action: libc::sigaction = std::mem::zeroed();
                if libc::sigaction(signal, null(), &mut action) == 0 && action.sa_sigaction != SIG_IGN {
                    libc::sigaddset(&mut set, signal);
                }
            }
            set
        }
    }

    fn set_mask(how: c_int, signals: &sigset_t) {
        // SAFETY: `signals` is an initialised set, and the old mask is not asked for.
        unsafe { libc::pthread_sigmask(how, signals, null_mut()) };
    }
}

#[cfg(windows)]
mod console {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn SetConsoleCtrlHandler(handler: extern "system" fn(u32) -> i32, add: i32) -> i32;
    }

    pub fn watch() {
        /// Runs on a thread of its own. Returning 0 lets the default handler end the process.
        extern "system" fn handler(_event: u32) -> i32 {
            super::clean_up();
            0
        }
        // SAFETY: the handler has the signature that Windows expects, and lives as long as the process.
        unsafe { SetConsoleCtrlHandler(handler, 1) };
    }
}
