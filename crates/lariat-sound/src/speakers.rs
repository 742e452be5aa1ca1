//! Plays a speech whose samples come faster than they are heard.

use std::collections::VecDeque;
use std::sync::{Arc, Weak, mpsc};
use std::time::Duration;
use std::{io, thread};

use parking_lot::{Condvar, Mutex};

use crate::{PATIENCE, PERIODS, ffi, samples_in, to_i16};

/// The device is given this much at a time.
const PERIOD: Duration = Duration::from_millis(30);

/// The default output device. Dropping it stops the sound.
pub struct Speakers {
    queue: Arc<Queue>,
    sample_rate: u32,
}

#[derive(Default)]
struct Queue {
    samples: Mutex<VecDeque<f32>>,
    failure: Mutex<Option<io::Error>>,
    taken: Condvar,
}

impl Speakers {
    /// Opens it for mono samples. It plays silence until it is given some.
    pub fn open(sample_rate: u32) -> io::Result<Self> {
        let (queue, (report, opened)) = (Arc::<Queue>::default(), mpsc::channel());
        let source = Arc::downgrade(&queue);
        thread::Builder::new().name("lariat-sound".into()).spawn(
            move || match ffi::Output::open(sample_rate, PERIOD) {
                Ok(device) => {
                    let _ = report.send(Ok(()));
                    feed(device, &source, sample_rate);
                }
                Err(error) => drop(report.send(Err(error))),
            },
        )?;
        opened.recv_timeout(PATIENCE).map_err(|_| io::Error::other("it does not answer"))??;
        Ok(Self { queue, sample_rate })
    }

    /// The rate that it was opened for.
    pub fn sample_rate(&self) -> u32 {
        self.sample_rate
    }

    /// Queues samples, and waits until a second's worth is left or `stop` is true.
    pub fn play(&self, samples: &[f32], stop: impl Fn() -> bool) -> io::Result<()> {
        self.play_until(samples, self.sample_rate as usize, stop)
    }

    /// Waits until all that was queued has been heard.
    pub fn finish(self) -> io::Result<()> {
        // Silence pushes the last sound through the device, and through a sound server behind it.
        self.play_until(&vec![0.0; samples_in(2 * PERIODS * PERIOD, self.sample_rate)], 0, || false)
    }

    fn play_until(&self, samples: &[f32], left: usize, stop: impl Fn() -> bool) -> io::Result<()> {
        let mut queued = self.queue.samples.lock();
        queued.extend(samples);
        while queued.len() > left && !stop() {
            let failure = self.queue.failure.lock().take();
            if failure.is_some() || self.queue.taken.wait_for(&mut queued, PATIENCE).timed_out() {
                let cause =
                    failure.map_or("it takes no more samples".into(), |error| error.to_string());
                return Err(io::Error::other(format!("the sound device has failed: {cause}")));
            }
        }
        Ok(())
    }
}

fn feed(mut device: ffi::Output, source: &Weak<Queue>, sample_rate: u32) {
    let mut period = vec![0; samples_in(PERIOD, sample_rate)];
    while let Some(queue) = source.upgrade() {
        let mut samples = queue.samples.lock();
        period.fill_with(|| samples.pop_front().map_or(0, to_i16));
        drop(samples);
        let has_failed =
            device.write(&period).map_err(|error| queue.failure.lock().replace(error)).is_err();
        queue.taken.notify_one();
        if has_failed {
            break;
        }
    }
}
