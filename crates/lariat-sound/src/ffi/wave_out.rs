//! The waveform audio interface of Windows, which converts the sample rate by itself.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::ptr::null_mut;
use std::{io, thread};

use windows_sys::Win32::Media::Audio::{
    CALLBACK_NULL, HWAVEOUT, WAVE_FORMAT_PCM, WAVE_MAPPER, WAVEFORMATEX, WAVEHDR,
    WAVERR_STILLPLAYING, waveOutClose, waveOutOpen, waveOutPrepareHeader, waveOutReset,
    waveOutUnprepareHeader, waveOutWrite,
};

use crate::{PERIOD, PERIODS};

const HEADER_BYTES: u32 = size_of::<WAVEHDR>() as u32;

pub struct Device {
    handle: HWAVEOUT,
    /// Windows has each header and its samples until it lets the header be unprepared.
    playing: VecDeque<(*mut WAVEHDR, Vec<i16>)>,
}

fn checked(status: u32) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::other(format!("waveOut error {status}"))) }
}

impl Device {
    pub fn open(sample_rate: u32) -> io::Result<Self> {
        let format = WAVEFORMATEX {
            wFormatTag: WAVE_FORMAT_PCM as u16,
            nChannels: 1,
            nSamplesPerSec: sample_rate,
            nAvgBytesPerSec: 2 * sample_rate,
            nBlockAlign: 2,
            wBitsPerSample: 16,
            cbSize: 0,
        };
        let mut handle = null_mut();
        // SAFETY: both pointers are valid, and there is no callback.
        checked(unsafe { waveOutOpen(&mut handle, WAVE_MAPPER, &format, 0, 0, CALLBACK_NULL) })?;
        Ok(Self { handle, playing: VecDeque::new() })
    }

    pub fn write(&mut self, samples: &[i16]) -> io::Result<()> {
        self.wait_until(PERIODS as usize - 1);
        let mut samples = samples.to_vec();
        let (data, bytes) = (samples.as_mut_ptr().cast(), size_of_val(&samples[..]) as u32);
        let header = Box::into_raw(Box::new(WAVEHDR {
            lpData: data,
            dwBufferLength: bytes,
            ..Default::default()
        }));
        self.playing.push_back((header, samples));
        // SAFETY: the handle is open, and `playing` keeps the header and its samples.
        unsafe {
            checked(waveOutPrepareHeader(self.handle, header, HEADER_BYTES))?;
            checked(waveOutWrite(self.handle, header, HEADER_BYTES))
        }
    }

    /// Frees periods as they end, until this many are `left`.
    fn wait_until(&mut self, left: usize) {
        while self.playing.len() > left {
            let header = self.playing[0].0;
            // SAFETY: the handle is open, and the header is alive.
            if unsafe { waveOutUnprepareHeader(self.handle, header, HEADER_BYTES) }
                == WAVERR_STILLPLAYING
            {
                thread::sleep(PERIOD / 4);
                continue;
            }
            // SAFETY: it came from a box, and Windows has let go of it.
            drop((unsafe { Box::from_raw(header) }, self.playing.pop_front()));
        }
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: the handle is open. This ends every period at once.
        unsafe { waveOutReset(self.handle) };
        self.wait_until(0);
        // SAFETY: the handle is open, and is not used again.
        unsafe { waveOutClose(self.handle) };
    }
}
