//! Audio Queue Services, on macOS.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::io;
use std::ptr::{null, null_mut};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use crate::{INPUT_PERIODS, PATIENCE, PERIODS, samples_in};

const LINEAR_PCM: u32 = u32::from_be_bytes(*b"lpcm");
const SIGNED_AND_PACKED: u32 = 1 << 2 | 1 << 3;

#[repr(C)]
struct StreamDescription {
    sample_rate: f64,
    format: u32,
    flags: u32,
    /// Bytes a packet, frames a packet, bytes a frame, channels, bits a sample, and a reserved 0.
    sizes: [u32; 6],
}

/// The first fields of an `AudioQueueBuffer`.
#[repr(C)]
struct Buffer {
    capacity: u32,
    data: *mut i16,
    bytes: u32,
}

type Queue = *mut c_void;
type OnRecorded =
    unsafe extern "C" fn(*const c_void, Queue, *mut Buffer, *const c_void, u32, *const c_void);

#[link(name = "AudioToolbox", kind = "framework")]
unsafe extern "C" {
    fn AudioQueueNewOutput(
        format: *const StreamDescription,
        callback: unsafe extern "C" fn(*const c_void, Queue, *mut Buffer),
        user: *const c_void,
        run_loop: *const c_void,
        run_loop_mode: *const c_void,
        flags: u32,
        queue: *mut Queue,
    ) -> i32;
    fn AudioQueueNewInput(
        format: *const StreamDescription,
        callback: OnRecorded,
        user: *const c_void,
        run_loop: *const c_void,
        run_loop_mode: *const c_void,
        flags: u32,
        queue: *mut Queue,
    ) -> i32;
    fn AudioQueueAllocateBuffer(queue: Queue, bytes: u32, buffer: *mut *mut Buffer) -> i32;
    fn AudioQueueEnqueueBuffer(
        queue: Queue,
        buffer: *mut Buffer,
        packets: u32,
        descriptions: *const c_void,
    ) -> i32;
    fn AudioQueueStart(queue: Queue, time: *const c_void) -> i32;
    fn AudioQueueDispose(queue: Queue, at_once: u8) -> i32;
}

pub struct Output(Device);

pub struct Input {
    device: Device,
    /// A buffer can come back partly filled, so reads and buffers need not line up.
    recorded: Vec<i16>,
}

struct Device {
    queue: Queue,
    /// The addresses of the buffers that the queue does not have.
    free: Receiver<usize>,
    /// The callback has a pointer to it.
    returned: Box<Sender<usize>>,
    has_started: bool,
}

unsafe extern "C" fn on_returned(returned: *const c_void, _: Queue, buffer: *mut Buffer) {
    // SAFETY: the sender outlives the queue.
    let _ = unsafe { &*returned.cast::<Sender<usize>>() }.send(buffer.expose_provenance());
}

unsafe extern "C" fn on_recorded(
    returned: *const c_void,
    queue: Queue,
    buffer: *mut Buffer,
    _time: *const c_void,
    _packets: u32,
    _descriptions: *const c_void,
) {
    // SAFETY: the arguments are those of an output's callback.
    unsafe { on_returned(returned, queue, buffer) }
}

fn checked(status: i32) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::other(format!("Core Audio error {status}"))) }
}

impl Device {
    fn open(records: bool, sample_rate: u32, period: Duration) -> io::Result<Self> {
        let ((returned, free), mut queue) = (mpsc::channel(), null_mut());
        let (returned, sizes) = (Box::new(returned), [2, 1, 2, 1, 16, 0]);
        let format = StreamDescription {
            sample_rate: sample_rate.into(),
            format: LINEAR_PCM,
            flags: SIGNED_AND_PACKED,
            sizes,
        };
        let user = (&raw const *returned).cast();
        // SAFETY: the pointers are valid, and with no run loop the callback gets a thread of the system's.
        checked(unsafe {
            match records {
                true => {
                    AudioQueueNewInput(&format, on_recorded, user, null(), null(), 0, &mut queue)
                }
                false => {
                    AudioQueueNewOutput(&format, on_returned, user, null(), null(), 0, &mut queue)
                }
            }
        })?;
        let device = Self { queue, free, returned, has_started: false };
        for _ in 0..if records { INPUT_PERIODS } else { PERIODS } {
            let (bytes, mut buffer) = (2 * samples_in(period, sample_rate) as u32, null_mut());
            // SAFETY: the queue is open, and owns the buffer.
            checked(unsafe { AudioQueueAllocateBuffer(queue, bytes, &mut buffer) })?;
            if records {
                // SAFETY: the buffer is the queue's own, and it does not have it yet.
                unsafe { device.enqueue(buffer) }?;
            } else {
                let _ = device.returned.send(buffer.expose_provenance());
            }
        }
        Ok(device)
    }

    fn next_free(&self) -> io::Result<*mut Buffer> {
        let address = self.free.recv_timeout(PATIENCE).map_err(io::Error::other)?;
        Ok(std::ptr::with_exposed_provenance_mut(address))
    }

    /// # Safety
    /// The buffer is one of this queue's, and is not in it.
    unsafe fn enqueue(&self, buffer: *mut Buffer) -> io::Result<()> {
        // SAFETY: the queue is open, and the caller vouches for the buffer.
        checked(unsafe { AudioQueueEnqueueBuffer(self.queue, buffer, 0, null()) })
    }

    fn start(&mut self) -> io::Result<()> {
        if std::mem::replace(&mut self.has_started, true) {
            return Ok(());
        }
        // SAFETY: the queue is open.
        checked(unsafe { AudioQueueStart(self.queue, null()) })
    }
}

impl Output {
    pub fn open(sample_rate: u32, period: Duration) -> io::Result<Self> {
        Device::open(false, sample_rate, period).map(Self)
    }

    pub fn write(&mut self, samples: &[i16]) -> io::Result<()> {
        let buffer = self.0.next_free()?;
        // SAFETY: the queue has handed the buffer back, and the copy is within its capacity.
        unsafe {
            (*buffer).bytes = (*buffer).capacity.min(size_of_val(samples) as u32);
            (*buffer).data.copy_from_nonoverlapping(samples.as_ptr(), (*buffer).bytes as usize / 2);
            self.0.enqueue(buffer)?;
        }
        self.0.start()
    }
}

impl Input {
    pub fn open(sample_rate: u32, period: Duration) -> io::Result<Self> {
        Ok(Self { device: Device::open(true, sample_rate, period)?, recorded: Vec::new() })
    }

    pub fn read(&mut self, samples: &mut [i16]) -> io::Result<()> {
        self.device.start()?;
        while self.recorded.len() < samples.len() {
            let buffer = self.device.next_free()?;
            // SAFETY: the queue has handed the buffer back, with that many bytes of samples.
            unsafe {
                let count = (*buffer).bytes as usize / 2;
                self.recorded.extend(std::slice::from_raw_parts((*buffer).data, count));
                self.device.enqueue(buffer)?;
            }
        }
        samples.copy_from_slice(self.recorded.drain(..samples.len()).as_slice());
        Ok(())
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: the queue is open. Once this returns, its callback is not called again.
        unsafe { AudioQueueDispose(self.queue, 1) };
    }
}
