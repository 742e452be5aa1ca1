//! A worker is a child process in a job object, which the system empties when the parent's handle
//! closes. Orders come on its stdin. Their first eight bytes are the handle of a pipe for reports.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::ptr;
use std::time::Duration;

use windows_sys::Win32::Foundation::{DUPLICATE_SAME_ACCESS, DuplicateHandle, FILETIME};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::{
    DETACHED_PROCESS, GetCurrentProcess, GetProcessTimes, TerminateProcess,
};

use super::{Ending, Spawned};

pub struct Child {
    process: std::process::Child,
    _job: OwnedHandle,
}

pub fn spawn(executable: &Path, _provider: &str) -> io::Result<Spawned> {
    let (job, (childs_orders, mut orders)) = (job()?, io::pipe()?);
    let (mut command, log) = super::command(executable)?;
    // With no console it gets no Ctrl-C, which is the host's to handle, and opens no window.
    let mut process = command.stdin(childs_orders).creation_flags(DETACHED_PROCESS).spawn()?;
    // Until it has been told its pipe, it starts nothing, and ends if its stdin closes.
    let reports = adopt(&process, &job, &mut orders).inspect_err(|_| drop(process.kill()))?;
    Ok(Spawned {
        child: Child { process, _job: job },
        orders: Box::new(orders),
        reports: Box::new(reports),
        log: Box::new(log),
    })
}

fn job() -> io::Result<OwnedHandle> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    // Without the second, a crash would wait for Windows Error Reporting.
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
    // SAFETY: a new job's handle is ours alone, and the limits are of the class and size that are named.
    unsafe {
        let raw = CreateJobObjectW(ptr::null(), ptr::null());
        check(i32::from(!raw.is_null()))?;
        let (job, size) = (OwnedHandle::from_raw_handle(raw), size_of_val(&limits) as u32);
        let class = JobObjectExtendedLimitInformation;
        check(SetInformationJobObject(raw, class, (&raw const limits).cast(), size)).map(|()| job)
    }
}

/// Puts the process in the job, and gives it a pipe for its reports. The handle is copied into it
/// and not inherited, so no other child of the host can hold the pipe open.
fn adopt(
    process: &std::process::Child,
    job: &OwnedHandle,
    orders: &mut PipeWriter,
) -> io::Result<PipeReader> {
    let ((reports, writer), mut copy) = (io::pipe()?, ptr::null_mut());
    let (from, to) = (writer.as_raw_handle(), process.as_raw_handle());
    // SAFETY: all the handles are open, and `copy` is valid to write to.
    unsafe {
        check(AssignProcessToJobObject(job.as_raw_handle(), to))?;
        check(DuplicateHandle(
            GetCurrentProcess(),
            from,
            to,
            &mut copy,
            0,
            0,
            DUPLICATE_SAME_ACCESS,
        ))?;
    }
    orders.write_all(&(copy.addr() as u64).to_le_bytes()).map(|()| reports)
}

fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

impl Child {
    pub fn id(&self) -> u32 {
        self.process.id()
    }

    pub fn kill(&mut self) -> io::Result<()> {
        self.process.kill()
    }

    pub fn try_wait(&mut self) -> io::Result<Option<Ending>> {
        let ending =
            |status| Ending { reason: format!("its process ended with {status}"), signal: None };
        Ok(self.process.try_wait()?.map(ending))
    }
}

pub fn parent() -> io::Result<(impl Read, impl Write + Send)> {
    let (mut orders, mut handle) = (io::stdin(), [0; 8]);
    orders.read_exact(&mut handle)?;
    let handle = ptr::without_provenance_mut(u64::from_le_bytes(handle) as usize);
    // SAFETY: `adopt` made this handle in this process, where nothing else knows of it.
    Ok((orders, unsafe { PipeWriter::from_raw_handle(handle) }))
}

/// `ExitProcess` would run the destructors of every DLL.
pub fn exit_now(code: i32) -> ! {
    // SAFETY: the handle stands for this process.
    unsafe { TerminateProcess(GetCurrentProcess(), code as u32) };
    std::process::abort()
}

pub fn process_cpu_time() -> Duration {
    let [mut created, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the four are valid to write to. They stay zero if the call fails.
    unsafe {
        GetProcessTimes(GetCurrentProcess(), &mut created, &mut ended, &mut kernel, &mut user)
    };
    let ticks =
        |time: FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    Duration::from_nanos(100 * (ticks(kernel) + ticks(user)))
}
