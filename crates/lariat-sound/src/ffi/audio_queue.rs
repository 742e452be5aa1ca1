//! Audio Queue Services, on macOS.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::io;
use std::ptr::{null, null_mut};
use std::sync::mpsc::{self, Receiver, Sender};

use crate::{PATIENCE, PERIOD, PERIODS, samples_in};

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

pub struct Device {
    queue: Queue,
    /// The addresses of the buffers that have been played.
    free: Receiver<usize>,
    /// The callback has a pointer to it.
    played: Box<Sender<usize>>,
    has_started: bool,
}

unsafe extern "C" fn on_played(played: *const c_void, _: Queue, buffer: *mut Buffer) {
    // SAFETY: the sender outlives the queue.
    let _ = unsafe { &*played.cast::<Sender<usize>>() }.send(buffer.expose_provenance());
}

fn checked(status: i32) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::other(format!("Core Audio error {status}"))) }
}

impl Device {
    pub fn open(sample_rate: u32) -> io::Result<Self> {
        let ((played, free), mut queue) = (mpsc::channel(), null_mut());
        let (played, sizes) = (Box::new(played), [2, 1, 2, 1, 16, 0]);
        let format = StreamDescription {
            sample_rate: sample_rate.into(),
            format: LINEAR_PCM,
            flags: SIGNED_AND_PACKED,
            sizes,
        };
        // SAFETY: the pointers are valid, and with no run loop the callback gets a thread of the system's.
        checked(unsafe {
            AudioQueueNewOutput(
                &format,
                on_played,
                (&raw const *played).cast(),
                null(),
                null(),
                0,
                &mut queue,
            )
        })?;
        let device = Self { queue, free, played, has_started: false };
        for _ in 0..PERIODS {
            let (bytes, mut buffer) = (2 * samples_in(PERIOD, sample_rate) as u32, null_mut());
            // SAFETY: the queue is open, and owns the buffer.
            checked(unsafe { AudioQueueAllocateBuffer(queue, bytes, &mut buffer) })?;
            let _ = device.played.send(buffer.expose_provenance());
        }
        Ok(device)
    }

    pub fn write(&mut self, samples: &[i16]) -> io::Result<()> {
        let address = self.free.recv_timeout(PATIENCE).map_err(io::Error::other)?;
        let buffer = std::ptr::with_exposed_provenance_mut::<Buffer>(address);
        // SAFETY: the queue is open and has handed the buffer back, and the copy is within its capacity.
        unsafe {
            (*buffer).bytes = (*buffer).capacity.min(size_of_val(samples) as u32);
            (*buffer).data.copy_from_nonoverlapping(samples.as_ptr(), (*buffer).bytes as usize / 2);
            checked(AudioQueueEnqueueBuffer(self.queue, buffer, 0, null()))?;
            if !std::mem::replace(&mut self.has_started, true) {
                checked(AudioQueueStart(self.queue, null()))?;
            }
        }
        Ok(())
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: the queue is open. Once this returns, its callback is not called again.
        unsafe { AudioQueueDispose(self.queue, 1) };
    }
}
