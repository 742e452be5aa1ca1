//! Other processes: this one's parent, and the workers that a check has started.
#![allow(unsafe_code)]

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE, WAIT_TIMEOUT};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
    TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::Threading::{
    INFINITE, OpenProcess, OpenThread, PROCESS_SYNCHRONIZE, PROCESS_TERMINATE, SuspendThread,
    THREAD_SUSPEND_RESUME, TerminateProcess, WaitForSingleObject,
};

type Walk<T> = [unsafe extern "system" fn(HANDLE, *mut T) -> i32; 2];

/// Windows has no signal for this, so each thread is suspended.
pub fn freeze(pid: u32) -> io::Result<()> {
    let empty = THREADENTRY32 { dwSize: size_of::<THREADENTRY32>() as u32, ..Default::default() };
    let threads = list(TH32CS_SNAPTHREAD, empty, [Thread32First, Thread32Next])?;
    for thread in threads.iter().filter(|thread| thread.th32OwnerProcessID == pid) {
        // SAFETY: the handle is new, and open while it is used. One that fails is of a thread that has ended.
        unsafe {
            if let Ok(thread) = owned(OpenThread(THREAD_SUSPEND_RESUME, 0, thread.th32ThreadID)) {
                SuspendThread(thread.as_raw_handle());
            }
        }
    }
    Ok(())
}

pub fn kill(pid: u32) -> io::Result<()> {
    let process = open(pid, PROCESS_TERMINATE)?;
    // SAFETY: the handle is open.
    match unsafe { TerminateProcess(process.as_raw_handle(), 1) } {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

pub fn runs(pid: u32) -> bool {
    open(pid, PROCESS_SYNCHRONIZE).is_ok_and(|process| outlasts(&process, 0))
}

/// A function that returns once the parent has gone.
pub fn watch_parent() -> io::Result<impl FnOnce() + Send> {
    let empty =
        PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..Default::default() };
    let processes = list(TH32CS_SNAPPROCESS, empty, [Process32FirstW, Process32NextW])?;
    let own = processes.iter().find(|process| process.th32ProcessID == std::process::id());
    let parent = open(own.map_or(0, |own| own.th32ParentProcessID), PROCESS_SYNCHRONIZE).map_err(
        |error| io::Error::other(format!("the parent process cannot be watched: {error}")),
    )?;
    Ok(move || {
        outlasts(&parent, INFINITE);
    })
}

fn outlasts(process: &OwnedHandle, milliseconds: u32) -> bool {
    // SAFETY: the handle is open.
    unsafe { WaitForSingleObject(process.as_raw_handle(), milliseconds) == WAIT_TIMEOUT }
}

fn open(pid: u32, access: u32) -> io::Result<OwnedHandle> {
    // SAFETY: the handle is new.
    unsafe { owned(OpenProcess(access, 0, pid)) }
}

/// The machine's processes or threads.
fn list<T: Copy>(kind: u32, mut entry: T, [mut step, next]: Walk<T>) -> io::Result<Vec<T>> {
    let mut entries = Vec::new();
    // SAFETY: the snapshot is new, and each caller's entry has its own size and suits its functions.
    unsafe {
        let snapshot = owned(CreateToolhelp32Snapshot(kind, 0))?;
        while step(snapshot.as_raw_handle(), &mut entry) != 0 {
            entries.push(entry);
            step = next;
        }
    }
    Ok(entries)
}

/// # Safety
/// `handle` is what a call that opens one has just returned.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the caller's promise, with both kinds of failure ruled out.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}
