//! ALSA, which also leads to PulseAudio and PipeWire. It is loaded when a device is opened, so the
//! command starts on a machine without it.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_long, c_uint, c_ulong, c_void};
use std::io;
use std::ptr::null_mut;
use std::time::Duration;

use libloading::Library;

use crate::PERIODS;

const PLAYBACK: c_int = 0;
const CAPTURE: c_int = 1;
const S16: c_int = if cfg!(target_endian = "little") { 2 } else { 3 };
const INTERLEAVED: c_int = 3;

type Pcm = *mut c_void;
type Open = unsafe extern "C" fn(*mut Pcm, *const c_char, c_int, c_int) -> c_int;
type SetParams = unsafe extern "C" fn(Pcm, c_int, c_int, c_uint, c_uint, c_int, c_uint) -> c_int;
type SetLog = unsafe extern "C" fn(Log) -> *mut c_void;
type Log = extern "C" fn(*const c_char, c_int, *const c_char, c_int, *const c_char, *mut c_void);

pub struct Output(Device);
pub struct Input(Device);

struct Device {
    pcm: Pcm,
    read: unsafe extern "C" fn(Pcm, *mut i16, c_ulong) -> c_long,
    write: unsafe extern "C" fn(Pcm, *const i16, c_ulong) -> c_long,
    recover: unsafe extern "C" fn(Pcm, c_int, c_int) -> c_int,
    close: unsafe extern "C" fn(Pcm) -> c_int,
}

/// ALSA would print a page about its configuration before it returns an error.
extern "C" fn ignore(
    _: *const c_char,
    _: c_int,
    _: *const c_char,
    _: c_int,
    _: *const c_char,
    _: *mut c_void,
) {
}

fn checked(status: c_int) -> io::Result<()> {
    if status < 0 { Err(io::Error::from_raw_os_error(-status)) } else { Ok(()) }
}

/// # Safety
/// `T` is the type of the function of that name.
unsafe fn function<T: Copy>(library: &Library, name: &CStr) -> io::Result<T> {
    // SAFETY: the caller vouches for the type.
    unsafe { library.get(name.to_bytes_with_nul()) }.map(|symbol| *symbol).map_err(io::Error::other)
}

impl Device {
    fn open(direction: c_int, sample_rate: u32, buffer: Duration) -> io::Result<Self> {
        // SAFETY: ALSA's initialisers have no preconditions.
        let library = unsafe { Library::new("libasound.so.2") }.map_err(io::Error::other)?;
        // Its plugins keep threads and pointers into it, so it is never unloaded.
        let library = &*Box::leak(Box::new(library));
        let (mut pcm, microseconds) = (null_mut(), buffer.as_micros() as c_uint);
        // SAFETY: the types are those of `alsa/pcm.h` and `alsa/error.h`, and the handle is used
        // only after it has been opened.
        unsafe {
            let (write, recover) =
                (function(library, c"snd_pcm_writei")?, function(library, c"snd_pcm_recover")?);
            let (read, close) =
                (function(library, c"snd_pcm_readi")?, function(library, c"snd_pcm_close")?);
            function::<SetLog>(library, c"snd_lib_error_set_local")?(ignore);
            checked(function::<Open>(library, c"snd_pcm_open")?(
                &mut pcm,
                c"default".as_ptr(),
                direction,
                0,
            ))?;
            let (device, channels, resamples) = (Self { pcm, read, write, recover, close }, 1, 1);
            let set_params: SetParams = function(library, c"snd_pcm_set_params")?;
            checked(set_params(
                pcm,
                S16,
                INTERLEAVED,
                channels,
                sample_rate,
                resamples,
                microseconds,
            ))?;
            Ok(device)
        }
    }

    /// How many samples a read or a write has moved, given its result.
    fn moved(&self, result: c_long) -> io::Result<usize> {
        usize::try_from(result).or_else(|_| {
            // SAFETY: the handle is open. This restarts it after an underrun, an overrun or a suspend.
            checked(unsafe { (self.recover)(self.pcm, result as c_int, 1) }).map(|()| 0)
        })
    }
}

impl Output {
    pub fn open(sample_rate: u32, period: Duration) -> io::Result<Self> {
        Device::open(PLAYBACK, sample_rate, PERIODS * period).map(Self)
    }

    pub fn write(&mut self, mut samples: &[i16]) -> io::Result<()> {
        let Device { pcm, write, .. } = self.0;
        while !samples.is_empty() {
            // SAFETY: the handle is open for one channel of `i16`, and the slice has that many.
            let result = unsafe { write(pcm, samples.as_ptr(), samples.len() as c_ulong) };
            samples = &samples[self.0.moved(result)?..];
        }
        Ok(())
    }
}

impl Input {
    pub fn open(sample_rate: u32, period: Duration) -> io::Result<Self> {
        // ALSA makes a period a quarter of the buffer, so a longer buffer would delay every read.
        Device::open(CAPTURE, sample_rate, PERIODS * period).map(Self)
    }

    pub fn read(&mut self, mut samples: &mut [i16]) -> io::Result<()> {
        let Device { pcm, read, .. } = self.0;
        while !samples.is_empty() {
            // SAFETY: the handle is open for one channel of `i16`, and the slice has room for that many.
            let result = unsafe { read(pcm, samples.as_mut_ptr(), samples.len() as c_ulong) };
            samples = &mut samples[self.0.moved(result)?..];
        }
        Ok(())
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and is not used again.
        unsafe { (self.close)(self.pcm) };
    }
}
