//! The waveform audio interface of Windows, which converts the sample rate by itself.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::ptr::null_mut;
use std::time::{Duration, Instant};
use std::{io, thread};

use windows_sys::Win32::Media::Audio::{
    CALLBACK_NULL, HWAVEIN, HWAVEOUT, WAVE_FORMAT_PCM, WAVE_MAPPER, WAVEFORMATEX, WAVEHDR,
    WAVERR_STILLPLAYING, waveInAddBuffer, waveInClose, waveInOpen, waveInPrepareHeader,
    waveInReset, waveInStart, waveInUnprepareHeader, waveOutClose, waveOutOpen,
    waveOutPrepareHeader, waveOutReset, waveOutUnprepareHeader, waveOutWrite,
};

use crate::{INPUT_PERIODS, PATIENCE, PERIODS, samples_in};

const HEADER_BYTES: u32 = size_of::<WAVEHDR>() as u32;

/// How often a header is looked at while Windows has it.
const POLL: Duration = Duration::from_millis(4);

/// Windows has each header and its samples until it lets the header be unprepared.
type Periods = VecDeque<(*mut WAVEHDR, Vec<i16>)>;

pub struct Output {
    handle: HWAVEOUT,
    playing: Periods,
}

pub struct Input {
    handle: HWAVEIN,
    recording: Periods,
    /// A period can come back partly filled, so reads and periods need not line up.
    recorded: Vec<i16>,
    period: usize,
}

fn checked(status: u32) -> io::Result<()> {
    if status == 0 {
        Ok(())
    } else {
        Err(io::Error::other(format!("waveform audio error {status}")))
    }
}

fn format(sample_rate: u32) -> WAVEFORMATEX {
    WAVEFORMATEX {
        wFormatTag: WAVE_FORMAT_PCM as u16,
        nChannels: 1,
        nSamplesPerSec: sample_rate,
        nAvgBytesPerSec: 2 * sample_rate,
        nBlockAlign: 2,
        wBitsPerSample: 16,
        cbSize: 0,
    }
}

/// Adds `samples` to `periods`, and returns their header.
fn add(periods: &mut Periods, mut samples: Vec<i16>) -> *mut WAVEHDR {
    let (data, bytes) = (samples.as_mut_ptr().cast(), size_of_val(&samples[..]) as u32);
    let header = WAVEHDR { lpData: data, dwBufferLength: bytes, ..Default::default() };
    let header = Box::into_raw(Box::new(header));
    periods.push_back((header, samples));
    header
}

impl Output {
    pub fn open(sample_rate: u32, _period: Duration) -> io::Result<Self> {
        let (mut handle, format) = (null_mut(), format(sample_rate));
        // SAFETY: both pointers are valid, and there is no callback.
        checked(unsafe { waveOutOpen(&mut handle, WAVE_MAPPER, &format, 0, 0, CALLBACK_NULL) })?;
        Ok(Self { handle, playing: VecDeque::new() })
    }

    pub fn write(&mut self, samples: &[i16]) -> io::Result<()> {
        self.wait_until(PERIODS as usize - 1);
        let header = add(&mut self.playing, samples.to_vec());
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
                thread::sleep(POLL);
                continue;
            }
            // SAFETY: it came from a box, and Windows has let go of it.
            drop((unsafe { Box::from_raw(header) }, self.playing.pop_front()));
        }
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        // SAFETY: the handle is open. This ends every period at once.
        unsafe { waveOutReset(self.handle) };
        self.wait_until(0);
        // SAFETY: the handle is open, and is not used again.
        unsafe { waveOutClose(self.handle) };
    }
}

impl Input {
    pub fn open(sample_rate: u32, period: Duration) -> io::Result<Self> {
        let (mut handle, format) = (null_mut(), format(sample_rate));
        // SAFETY: both pointers are valid, and there is no callback.
        checked(unsafe { waveInOpen(&mut handle, WAVE_MAPPER, &format, 0, 0, CALLBACK_NULL) })?;
        let period = samples_in(period, sample_rate);
        Ok(Self { handle, recording: VecDeque::new(), recorded: Vec::new(), period })
    }

    pub fn read(&mut self, samples: &mut [i16]) -> io::Result<()> {
        let began = Instant::now();
        while self.recorded.len() < samples.len() {
            self.keep_recording()?;
            if self.take_oldest() {
                continue;
            }
            if began.elapsed() > PATIENCE {
                return Err(io::Error::other("it gives no more samples"));
            }
            thread::sleep(POLL);
        }
        samples.copy_from_slice(self.recorded.drain(..samples.len()).as_slice());
        Ok(())
    }

    fn keep_recording(&mut self) -> io::Result<()> {
        while self.recording.len() < INPUT_PERIODS as usize {
            let header = add(&mut self.recording, vec![0; self.period]);
            // SAFETY: the handle is open, and `recording` keeps the header and its samples.
            // Starting a device that is already recording does nothing.
            unsafe {
                checked(waveInPrepareHeader(self.handle, header, HEADER_BYTES))?;
                checked(waveInAddBuffer(self.handle, header, HEADER_BYTES))?;
                checked(waveInStart(self.handle))?;
            }
        }
        Ok(())
    }

    /// Whether Windows had let go of the oldest period.
    fn take_oldest(&mut self) -> bool {
        let is_done = |(header, _): &mut (*mut WAVEHDR, Vec<i16>)| {
            // SAFETY: the handle is open, and the header is alive.
            unsafe {
                waveInUnprepareHeader(self.handle, *header, HEADER_BYTES) != WAVERR_STILLPLAYING
            }
        };
        let Some((header, samples)) = self.recording.pop_front_if(is_done) else { return false };
        // SAFETY: it came from a box, and Windows has let go of it.
        let count = unsafe { Box::from_raw(header) }.dwBytesRecorded as usize / 2;
        self.recorded.extend(samples.iter().take(count));
        true
    }
}

impl Drop for Input {
    fn drop(&mut self) {
        // SAFETY: the handle is open. This ends every period at once.
        unsafe { waveInReset(self.handle) };
        while self.take_oldest() {}
        // SAFETY: the handle is open, and is not used again.
        unsafe { waveInClose(self.handle) };
    }
}
