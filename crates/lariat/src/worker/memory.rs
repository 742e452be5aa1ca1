//! How much memory this process can still take.
//!
//! Systems count mapped files as free, since their pages can be read again. Other models' weights
//! are such files, and paging those out makes both models crawl, so here they count as used.
#![cfg_attr(target_os = "emscripten", allow(dead_code, reason = "a browser has no /proc"))]

use std::path::Path;

use lariat_core::Memory;

/// The tightest of the machine's memory, each cgroup's limit and the process's own limits.
#[cfg(not(target_os = "emscripten"))]
pub fn measure() -> Option<Memory> {
    if cfg!(any(target_os = "linux", target_os = "android")) {
        return of_linux(&|path| std::fs::read_to_string(path).ok());
    }
    // Other systems compress and page to make room, so what they call free is far too little.
    Some(crate::os::physical_memory()).filter(|&total| total > 0).map(|total| within(total, 0))
}

/// A browser tells nothing of the machine, so this is the Worker's address space.
#[cfg(target_os = "emscripten")]
pub fn measure() -> Option<Memory> {
    const PAGE_BYTES: u64 = 1 << 16;
    Some(within(
        lariat_browser::ADDRESS_SPACE,
        std::arch::wasm32::memory_size(0) as u64 * PAGE_BYTES,
    ))
}

type Read<'a> = &'a dyn Fn(&Path) -> Option<String>;

fn of_linux(read: Read) -> Option<Memory> {
    let proc = |name: &str| read(&Path::new("/proc").join(name)).unwrap_or_default();
    let (machine, status, limits) = (proc("meminfo"), proc("self/status"), proc("self/limits"));
    let kib = |text: &str, name: &str| Some(number(text, name)? << 10);
    let of_machine = || {
        // Shared memory can be mapped too, and is not in what is available to begin with.
        let files = kib(&machine, "Mapped:")?.saturating_sub(kib(&machine, "Shmem:")?);
        let free = kib(&machine, "MemAvailable:")?.saturating_sub(files);
        Some(Memory { free, total: kib(&machine, "MemTotal:")? })
    };
    let of_process = [("Max address space", "VmSize:"), ("Max data size", "VmData:")]
        .map(|(limit, used)| Some(within(number(&limits, limit)?, kib(&status, used)?)));
    let of_cgroups = proc("self/cgroup").lines().flat_map(|line| cgroups(line, read)).collect();
    let all: Vec<_> = [vec![of_machine()], of_process.into(), of_cgroups].concat();
    all.into_iter()
        .flatten()
        .reduce(|a, b| Memory { free: a.free.min(b.free), total: a.total.min(b.total) })
}

/// The limits of the group on one line of `/proc/self/cgroup`, and of those above it. A container
/// may see only the last few of them.
fn cgroups(line: &str, read: Read) -> Vec<Option<Memory>> {
    let mut fields = line.splitn(3, ':').skip(1);
    let (root, limit, used) = match fields.next() {
        Some("") => ("/sys/fs/cgroup", "memory.max", ["anon ", "file_mapped ", "shmem "]),
        Some(controllers) if controllers.split(',').any(|name| name == "memory") => (
            "/sys/fs/cgroup/memory",
            "memory.limit_in_bytes",
            ["total_rss ", "total_mapped_file ", "total_shmem "],
        ),
        _ => return Vec::new(),
    };
    let of_group = |group: &Path| {
        let folder = Path::new(root).join(group);
        let limit = read(&folder.join(limit))?.trim().parse().ok()?;
        let stat = read(&folder.join("memory.stat"))?;
        let [own, mapped, shared] = used.map(|name| number(&stat, name).unwrap_or(0));
        Some(within(limit, own + mapped.max(shared)))
    };
    let own = Path::new(fields.next().unwrap_or_default().trim_start_matches('/'));
    own.ancestors().map(of_group).collect()
}

fn within(total: u64, used: u64) -> Memory {
    Memory { free: total.saturating_sub(used), total }
}

/// The number after `name` on the line that starts with it.
fn number(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}

#[test]
fn the_tightest_limit_holds_and_mapped_files_count_as_used() {
    let measured = |files: &[(&str, &str)]| {
        let machine =
            ("/proc/meminfo", "MemTotal: 90 kB\nMemAvailable: 70 kB\nMapped: 25 kB\nShmem: 5 kB");
        let read = |path: &Path| {
            let mut all = files.iter().chain([&machine]);
            all.find(|(name, _)| Path::new(name) == path).map(|(_, text)| text.to_string())
        };
        of_linux(&read).map(|Memory { free, total }| (free, total)).unwrap()
    };
    assert_eq!(measured(&[]), (50 << 10, 90 << 10));
    let nested = [
        ("/proc/self/cgroup", "0::/slice/service"),
        ("/sys/fs/cgroup/slice/service/memory.max", "max"),
        ("/sys/fs/cgroup/slice/memory.max", "9000\n"),
        ("/sys/fs/cgroup/slice/memory.stat", "anon 1000\nfile 7000\nanon_thp 1\nfile_mapped 500"),
    ];
    assert_eq!(measured(&nested), (7500, 9000));
    let container = [
        ("/proc/self/cgroup", "5:cpu:/docker/1\n4:memory:/docker/1"),
        ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "8000"),
        ("/sys/fs/cgroup/memory/memory.stat", "rss 1\ntotal_rss 2000\ntotal_mapped_file 100"),
    ];
    assert_eq!(measured(&container), (5900, 8000));
    let process = [
        (
            "/proc/self/limits",
            "Max data size unlimited unlimited\nMax address space 4096 unlimited",
        ),
        ("/proc/self/status", "VmSize: 1 kB\nVmData: 1 kB"),
    ];
    assert_eq!(measured(&process), (3072, 4096));
}
