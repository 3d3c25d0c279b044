//! What a run asks of the operating system, and how it sets up its process.

use std::fs;
use std::path::Path;

/// The memory that this process may use: the machine's, or less in a container, a Slurm job or under `ulimit -d`.
pub fn memory_limit() -> u64 {
    const WHEN_UNKNOWN: u64 = 8 << 30;
    let text = |path: &Path| fs::read_to_string(path).unwrap_or_default();
    let installed = text(Path::new("/proc/meminfo"))
        .lines()
        .find_map(|line| line.strip_prefix("MemTotal:")?.trim_end_matches("kB").trim().parse::<u64>().ok());
    let mut limit = installed.map_or(WHEN_UNKNOWN, |kibibytes| kibibytes << 10);
    let own_limits = text(Path::new("/proc/self/limits"));
    let data = own_limits.lines().find_map(|line| line.strip_prefix("Max data size")?.split_whitespace().next());
    limit = data.and_then(|bytes| bytes.parse().ok()).map_or(limit, |max| limit.min(max));
    for membership in text(Path::new("/proc/self/cgroup")).lines() {
        let (root, file, group) = match membership.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("/sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        for group in Path::new(group.trim_start_matches('/')).ancestors() {
            limit = text(&Path::new(root).join(group).join(file)).trim().parse().map_or(limit, |max| limit.min(max));
        }
    }
    limit
}

/// Lets each thread keep about `bytes` of the buffers that it frees, where that is not more than a batch has use for.
/// By default glibc returns them, and each file faults in new pages.
pub fn keep_freed_buffers(bytes: u64) {
    let bytes = bytes.clamp(128 << 10, 32 << 20) as i32;
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: these calls only set thresholds, to values in their documented ranges.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, bytes);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * bytes);
        libc::mallopt(libc::M_TOP_PAD, bytes);
    }
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    let _ = bytes;
}

/// One hardware queue makes a CUDA context sooner, but would serialise the streams of a batch.
///
/// # Safety
/// No other thread may have started, since this changes the environment.
pub unsafe fn prefer_one_gpu_queue() {
    const QUEUES: &str = "CUDA_DEVICE_MAX_CONNECTIONS";
    if std::env::var_os(QUEUES).is_none() {
        // SAFETY: the caller promises that no other thread can read the environment.
        unsafe { std::env::set_var(QUEUES, "1") };
    }
}

/// Exits without running exit handlers, which would wait for a driver, or race with one that is still starting.
pub fn exit_at_once(code: i32) -> ! {
    #[cfg(unix)]
    // SAFETY: `_exit` has no preconditions; every output is complete and stdout holds no partial line.
    unsafe {
        libc::_exit(code)
    }
    #[cfg(not(unix))]
    std::process::exit(code)
}
